#include "stages/ingest/kept_options.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <set>

#include "io/logs/profile_upgrade.hpp"
#include "io/store/manifest_file.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::stages {
namespace {

// Each option's name and value, but for the zone, which the store keeps, and for defaults.
using Settings = std::vector<std::pair<std::string_view, std::string>>;

Settings settings_of(const io::ReadOptions& reading) {
  Settings settings{{"--profile", reading.profile},
                    {"--year", reading.year ? std::to_string(*reading.year) : ""},
                    {"--date-order", reading.date_order},
                    {"--time-format", reading.time_format},
                    {"--language", reading.language},
                    {"--host-from-path", reading.host_from_path}};
  std::erase_if(settings, [](const auto& setting) { return setting.second.empty(); });
  for (const auto& value : reading.fatal_patterns) settings.emplace_back("--fatal", value);
  for (const auto& value : reading.fatal_severities) {
    settings.emplace_back("--fatal-severity", value);
  }
  for (const auto& value : reading.columns) settings.emplace_back("--column", value);
  return settings;
}

Settings settings_of(const io::ReadOptions& reading, const Thresholds& thresholds) {
  Settings settings = settings_of(reading);
  const Thresholds usual;
  const auto add_gap = [&](std::string_view name, Micros Thresholds::*gap) {
    if (thresholds.*gap != usual.*gap)
      settings.emplace_back(name, format_duration(thresholds.*gap));
  };
  add_gap("--temporal-gap", &Thresholds::temporal_gap);
  add_gap("--spatial-gap", &Thresholds::spatial_gap);
  add_gap("--incident-gap", &Thresholds::incident_gap);
  if (thresholds.spatial_key != usual.spatial_key) {
    settings.emplace_back("--spatial-key", name_of(thresholds.spatial_key));
  }
  return settings;
}

// A store keeps the options of its last ingest. Earlier ones show only in their logs' fingerprints.
std::optional<std::string> log_read_with_options(const io::Manifest& stored,
                                                 const io::ReadOptions& kept,
                                                 const io::ReadOptions& given) {
  std::set<std::uint64_t> tried;
  for (const io::Source& source : stored.sources) {
    if (source.format.profile.empty() || !tried.insert(source.format.profile_fingerprint).second) {
      continue;
    }
    const auto fits = [&](const std::string& timezone) {
      io::ReadOptions reading = given;
      reading.timezone = timezone;
      return io::ProfileUpgrade(kept, reading).has_given_options(source.format);
    };
    if (!fits("") && !fits(kept.timezone) && !fits(kept.site_zone) && !fits(given.timezone)) {
      return source.path;
    }
  }
  return std::nullopt;
}

// One command has one --timezone, so it cannot read such logs as they were read.
void require_one_zone(const IngestOptions& options, const io::ReadOptions& kept) {
  if (kept.timezone.empty() || !kept.site_zone_is_given) return;
  if (io::TimeZone(kept.timezone).name() == io::TimeZone(kept.site_zone).name()) return;
  throw InputError(fmt::format(
      "the store {} has logs in two zones, {} and {}, and --force would read them in one. Ingest "
      "those of each zone in turn into a new store, with --append and their own --timezone. If one "
      "zone is right for all, pass --drop-options",
      options.store.string(), kept.site_zone, kept.timezone));
}

}  // namespace

void require_stored_options(const IngestOptions& options) {
  const std::optional<io::Manifest> stored =
      io::try_read_manifest(io::StorePaths{options.store}.manifest());
  if (!stored || stored->blocks.empty()) return;
  const io::ReadOptions kept = io::read_options_from_json(stored->read_options_json);
  require_one_zone(options, kept);
  const Settings given = settings_of(options.reading, options.thresholds);
  Settings before = settings_of(kept, stored->thresholds);
  if (kept.profile.empty() && !kept.profile_files.empty()) {
    before.emplace_back("--profile", kept.profile_files.begin()->first);
  }
  std::string lacking;
  for (const auto& [name, value] : before) {
    if (std::ranges::count(given, name, &Settings::value_type::first) > 0) continue;
    lacking += fmt::format(" {} '{}'", name, absl::StrReplaceAll(value, {{"'", "'\\''"}}));
  }
  if (lacking.empty() && settings_of(options.reading).empty()) {
    if (const auto log = log_read_with_options(*stored, kept, options.reading)) {
      lacking = fmt::format(" an option such as --fatal, --column or --timezone (for {})", *log);
    }
  }
  if (lacking.empty()) return;
  throw InputError(
      fmt::format("the store {} was read with{}, which --force would forget. Give that again, or "
                  "pass --drop-options to do without",
                  options.store.string(), lacking));
}

}  // namespace rasmine::stages
