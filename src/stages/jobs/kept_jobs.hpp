#pragma once

#include <filesystem>

#include "stages/jobs/ingest_jobs.hpp"
#include "stages/jobs/job_store_update.hpp"

namespace rasmine::stages {

// Collective, for --force, once `update` has counted `info`. Throws InputError if the new jobs lack
// some that the store holds, or say less of them. Otherwise `info` takes over the store's origin.
void require_stored_jobs(Context& context, const std::filesystem::path& store,
                         JobStoreUpdate& update, io::JobStoreInfo& info);

// Collective. Reads the files only to make that check, for a run that would replace its log first.
// Throws InputError if one is a pipe, which can be read only once.
void require_stored_jobs(Context& context, const IngestJobsOptions& options);

}  // namespace rasmine::stages
