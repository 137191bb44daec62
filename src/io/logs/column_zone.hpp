#pragma once

#include <string>

#include "io/logs/file_details.hpp"

namespace rasmine::io {

// Notes the zone that the name of a table's time column ends in, as in "Time (CET)" or time_utc.
// Throws InputError if that stands for several zones, and the site's is not known.
void find_column_zone(const Profile& profile, const std::string& column, FileDetails& details);

}  // namespace rasmine::io
