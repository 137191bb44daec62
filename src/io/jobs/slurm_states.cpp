#include "io/jobs/slurm_states.hpp"

#include <array>

#include "io/jobs/job_values.hpp"

namespace rasmine::io {
namespace {

// In the order of slurm.h.
constexpr std::array<std::string_view, 12> kSlurmBaseStates{
    "PENDING", "RUNNING",   "SUSPENDED", "COMPLETED", "CANCELLED", "FAILED",
    "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};

struct SlurmFlag {
  std::string_view name;
  int bit = 0;
};

// Those that end an attempt whose base state does not. The others, such as COMPLETING, pass.
constexpr std::array<SlurmFlag, 6> kEndingFlags{{{"RESIZING", 13},
                                                 {"REQUEUED", 10},
                                                 {"REQUEUE_FED", 20},
                                                 {"REQUEUE_HOLD", 11},
                                                 {"SPECIAL_EXIT", 12},
                                                 {"REVOKED", 19}}};

}  // namespace

std::string slurm_state_of_number(std::int64_t number) {
  const auto base = static_cast<std::size_t>(number & 0xff);
  if (number < 0 || base >= kSlurmBaseStates.size()) return "";
  for (const auto& [name, bit] : kEndingFlags) {
    if ((number >> bit & 1) != 0 && jobs::is_active_state(kSlurmBaseStates[base]))
      return std::string(name);
  }
  return std::string(kSlurmBaseStates[base]);
}

std::string slurm_state_of_text(std::string_view text) {
  if (!text.starts_with('[')) return jobs::normalize_state(text);
  text.remove_prefix(std::min(text.find_first_not_of("[\"' \t\r\n"), text.size()));
  std::string base = jobs::normalize_state(take_until(text, "\"',]"));
  for (const SlurmFlag& flag : kEndingFlags) {
    if (text.find(flag.name) != text.npos && jobs::is_active_state(base))
      return std::string(flag.name);
  }
  return base;
}

}  // namespace rasmine::io
