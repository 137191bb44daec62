#include "io/store/site_zone.hpp"

#include "io/jobs/job_index.hpp"
#include "io/logs/file_details.hpp"
#include "io/store/manifest_file.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

// Before format 3, only its format tells that a log's stamps had no zone.
bool is_in_local_time(const Source& source) {
  const FileFormat& format = source.format;
  return format.profile.ends_with("slurmctld") || format.profile.ends_with("sacctmgr") ||
         (!format.details.empty() &&
          file_details_from_json(format.details).yearless_days != Period{});
}

}  // namespace

StampSurvey stamps_of(const Manifest& manifest) {
  StampSurvey stamps = stamp_survey_from_json(manifest.stamps_json);
  if (manifest.blocks.empty()) return stamps;
  const Period period = manifest.believable().period;
  if (manifest.stamps_json.empty() && std::ranges::any_of(manifest.sources, is_in_local_time)) {
    stamps.first_local = period.first;
    stamps.last_local = period.last;
  } else if (stamps.has_local()) {
    stamps.first_local = std::clamp(stamps.first_local, period.first, period.last);
    stamps.last_local = std::clamp(stamps.last_local, period.first, period.last);
  }
  return stamps;
}

TimeZone site_zone(const std::filesystem::path& store) {
  std::error_code ignored;
  const bool has_logs = std::filesystem::exists(StorePaths{store}.manifest(), ignored);
  return has_logs ? site_zone(store, *share_store_manifest(store)) : site_zone(store, {});
}

TimeZone site_zone(const std::filesystem::path& store, const Manifest& manifest) {
  if (!manifest.blocks.empty()) {
    const ReadOptions reading = read_options_from_json(manifest.read_options_json);
    if (!reading.site_zone.empty()) return TimeZone(reading.site_zone);
    if (!reading.timezone.empty()) return TimeZone(reading.timezone);
    if (stamps_of(manifest).has_local()) return TimeZone("");
  }
  std::error_code ignored;
  if (!std::filesystem::exists(job_store_file(store), ignored)) return TimeZone("");
  const ColumnReader jobs(job_store_file(store), kJobStoreKind, kJobStoreVersion);
  return TimeZone(read_job_info(jobs).site_zone);
}

std::string readable_site_zone(const std::filesystem::path& store, const Manifest& manifest) {
  try {
    const TimeZone zone = site_zone(store, manifest);
    return zone.is_utc() ? "" : zone.name();
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace rasmine::io
