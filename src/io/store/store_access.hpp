#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "io/files/access.hpp"

namespace rasmine::io {

inline constexpr std::string_view kLockName = ".lock";

// The log's half and the jobs'.
std::vector<StorePart> parts_of_store(const std::filesystem::path& store);

// Whether a name in a store is that of the lock, or of what is kept there for a reader's sake.
bool is_bookkeeping(std::string_view name);

// Restricts the store's own files, and its folder too if it holds no others. Returns whether anyone
// lost access to the data.
bool restrict_store(const std::filesystem::path& store, const Audience& audience);

}  // namespace rasmine::io
