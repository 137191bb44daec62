#pragma once

#include <filesystem>

#include "io/text/stamp_survey.hpp"
#include "io/text/time_zone.hpp"

namespace rasmine::io {

struct Manifest;

// A store's one time zone: that of its logs, or else that of its jobs, or else UTC.
TimeZone site_zone(const std::filesystem::path& store);
// The same, where the manifest is at hand.
TimeZone site_zone(const std::filesystem::path& store, const Manifest& manifest);
// Its name for an ingest, which may be about to replace damaged jobs. Empty for UTC.
std::string readable_site_zone(const std::filesystem::path& store, const Manifest& manifest);

// What the stamps of the store's logs say of their zone, leaving out those of wrong clocks.
StampSurvey stamps_of(const Manifest& manifest);

}  // namespace rasmine::io
