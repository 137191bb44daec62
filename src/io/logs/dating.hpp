#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/logs/file_details.hpp"

// Settles what single time stamps leave open, by looking at samples from all through a file. `head`
// is the start of the file, and all of it if `path` is empty. No line is later than `written`.
namespace rasmine::io {

// Sets the years and the order of day and month. Throws InputError if that order is still open.
void find_dates(const std::shared_ptr<const Profile>& profile, std::string_view head,
                const std::string& path, std::optional<int> first_year, Micros written,
                FileDetails& details);

// Finds FileDetails::second_passes, once the dates are settled. It reads the lines around each
// repeated hour, and samples the others.
std::vector<std::uint64_t> find_second_passes(const std::shared_ptr<const Profile>& profile,
                                              const FileDetails& details, std::string_view head,
                                              const std::string& path, Micros written);

}  // namespace rasmine::io
