#pragma once

#include <filesystem>

#include "stages/jobs/job_store_update.hpp"

namespace rasmine::stages {

// Collective, for --force, once `update` has counted `info`. Throws InputError if the new jobs lack
// some that the store holds. Otherwise `info` takes over the store's origin.
void require_stored_jobs(Context& context, const std::filesystem::path& store,
                         JobStoreUpdate& update, io::JobStoreInfo& info);

}  // namespace rasmine::stages
