#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/files/temporary_folder.hpp"
#include "io/store/store_lock.hpp"
#include "stages/ingest/ingest.hpp"
#include "stages/jobs/ingest_jobs.hpp"

namespace rasmine::stages {

struct SlurmOptions {
  bool asks = false;
  // Empty for a year ago, or for where the store left off.
  std::string since;
};

// Asks Slurm for what a store lacks, and holds the answers while they are ingested.
class SlurmFetch {
 public:
  // Collective, but only the root asks. The node events, reservations and inventory become inputs
  // of `logs`, and the jobs of `jobs`; either may be null. The store is not touched until every
  // answer is in. It does nothing unless the options ask.
  SlurmFetch(Context& context, const SlurmOptions& options, const std::filesystem::path& store,
             IngestOptions* logs, IngestJobsOptions* jobs);

 private:
  std::optional<io::TemporaryFolder> folder_;
  std::optional<io::StoreLock> lock_;
};

// The jobs that have ended since then, in the form of io/jobs/recent_runs.hpp.
std::string fetch_recent_runs(const Context& context, const std::string& since);

}  // namespace rasmine::stages
