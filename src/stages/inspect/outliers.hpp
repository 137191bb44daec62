#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "io/store/manifest.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/base/fields.hpp"

namespace rasmine::stages {

// A record whose time lies outside the log's believable period.
struct OutlierRecord {
  Timestamp time;
  std::string location, message;
  RASMINE_FIELDS(time, location, message)
};

// The earliest, if there is any. By one rank alone.
std::optional<OutlierRecord> find_first_outlier(const std::filesystem::path& store,
                                                const io::Manifest& manifest);

// "3 records with a wrong clock ...; the first is ..."
std::string describe_outliers(std::uint64_t count, const OutlierRecord& first,
                              const io::TimeZone& zone);

}  // namespace rasmine::stages
