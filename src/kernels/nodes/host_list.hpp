#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// Slurm's host lists: "cn[01-03,07],gpu[1-2]n[1-4],login1".
namespace rasmine::nodes {

inline constexpr std::uint64_t kMostHostsInList = 262'144;

// Whether the text is meant as a list of several names, well formed or not. "Room 1, rack 2" and
// "DIMM[A]" are not.
bool is_host_list(std::string_view text);

// What is wrong with the list, or null. A single name is a list too.
const char* find_host_list_fault(std::string_view list);

// The number of names in a list that has no fault, without expanding it.
std::uint64_t count_hosts(std::string_view list);

// Visits each name in the list's order. If the list has a fault, it visits none and returns it.
const char* expand_host_list(std::string_view list,
                             absl::FunctionRef<void(std::string_view)> visit);

// Whether a shell and Slurm would both take the name for one host and nothing else. A log can name
// anything, such as "$(reboot)", "-w", "cn[1-9]" or Slurm's keyword "ALL".
bool is_plain_host_name(std::string_view name);

// The plain names among `names`, each once, as a host list: "cn[01-03,07],login1".
std::string fold_host_list(std::span<const std::string> names);

}  // namespace rasmine::nodes
