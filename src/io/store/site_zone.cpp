#include "io/store/site_zone.hpp"

#include "io/jobs/job_index.hpp"
#include "io/store/manifest_file.hpp"

namespace rasmine::io {

TimeZone site_zone(const std::filesystem::path& store) {
  std::error_code ignored;
  const bool has_logs = std::filesystem::exists(StorePaths{store}.manifest(), ignored);
  return site_zone(store, has_logs ? read_store_manifest(store) : Manifest());
}

TimeZone site_zone(const std::filesystem::path& store, const Manifest& manifest) {
  if (!manifest.blocks.empty()) {
    const ReadOptions reading = read_options_from_json(manifest.read_options_json);
    if (!reading.site_zone.empty()) return TimeZone(reading.site_zone);
    if (!reading.timezone.empty()) return TimeZone(reading.timezone);
  }
  std::error_code ignored;
  if (!std::filesystem::exists(job_store_file(store), ignored)) return TimeZone("");
  const ColumnReader jobs(job_store_file(store), kJobStoreKind, kJobStoreVersion);
  return TimeZone(read_job_info(jobs).timezone);
}

}  // namespace rasmine::io
