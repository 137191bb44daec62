#include "io/logs/read_options.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "io/logs/profile.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ReadOptions, profile, fatal_patterns, timezone,
                                                fatal_severities, columns, time_format, date_order,
                                                profile_files)

std::string to_json_text(const ReadOptions& options) {
  ReadOptions whole = options;
  if (!options.profile.empty())
    whole.profile_files.merge(load_profile(options.profile, options).files);
  nlohmann::json json = whole;
  if (options.year) json["year"] = *options.year;
  // Left out when empty, so that a store of the first release keeps its fingerprint.
  if (!options.language.empty()) json["language"] = options.language;
  if (!options.host_from_path.empty()) json["host_from_path"] = options.host_from_path;
  if (!options.site_zone.empty()) json["site_zone"] = options.site_zone;
  if (options.site_zone_is_given) json["site_zone_is_given"] = true;
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

ReadOptions read_options_from_json(const std::string& text) {
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    auto options = json.get<ReadOptions>();
    if (json.contains("year")) options.year = json["year"].get<int>();
    options.language = json.value("language", "");
    options.host_from_path = json.value("host_from_path", "");
    options.site_zone = json.value("site_zone", "");
    options.site_zone_is_given = json.value("site_zone_is_given", false);
    return options;
  } catch (const nlohmann::json::exception& error) {
    throw InputError(
        fmt::format("the saved options for reading logs are damaged: {}", error.what()));
  }
}

}  // namespace rasmine::io
