#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/jobs/believed_jobs.hpp"
#include "io/text/time_zone.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

struct IngestJobsOptions {
  std::vector<std::string> inputs;
  std::string store;
  io::JobReadOptions read;
  bool append = false;
  bool force = false;
};

struct JobStoreSummary {
  std::uint64_t jobs = 0, rejected = 0;
  std::map<std::string, std::uint64_t> states;
  Timestamp first_submit, last_submit;
  bool simulated = false;
  // Of `jobs`, those that a wrong clock has dated. The two times leave them out.
  IfPresent<std::uint64_t> strays{};
  // The site zone, unless it is UTC.
  IfPresent<std::string> timezone{};
  RASMINE_FIELDS(jobs, rejected, states, first_submit, last_submit, simulated, strays, timezone)
};

JobStoreSummary summary_of(const std::filesystem::path& store, const io::BelievedJobs& believed);

void note_outliers(const Context& context, const io::BelievedJobs& believed);

// Reads job files into the store. A store that already holds just these jobs is left as it is.
JobStoreSummary ingest_jobs(Context& context, const IngestJobsOptions& options);

// Collective. Reads the files only to check that they have all of the stored jobs, for a run with
// --force that would replace its log first. Throws InputError if not, or if one is a pipe.
void require_stored_jobs(Context& context, const IngestJobsOptions& options);

// Before an ingest of logs in this zone commits. Throws InputError if only some of the stored jobs
// would have to move into it.
void require_jobs_to_fit_zone(const std::filesystem::path& store, const io::TimeZone& site);

// Collective, after that ingest and under its lock. Moves jobs whose zone was only assumed into the
// site's, or into the one in which they agree with the log.
void fit_jobs_to_log(Context& context, const std::filesystem::path& store, bool is_new_log);

// Shows a file's notices and first rejected rows.
void report_job_file(const Context& context, const io::JobFileSummary& file);

}  // namespace rasmine::stages
