#pragma once

#include <filesystem>

#include "io/text/time_zone.hpp"

namespace rasmine::io {

struct Manifest;

// A store's one time zone: that of its logs, or else that of its jobs, or else UTC.
TimeZone site_zone(const std::filesystem::path& store);
// The same, where the manifest is at hand.
TimeZone site_zone(const std::filesystem::path& store, const Manifest& manifest);

}  // namespace rasmine::io
