#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/jobs/believed_jobs.hpp"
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

JobStoreSummary summary_of(const io::BelievedJobs& believed);

void note_strays(const Context& context, const io::BelievedJobs& believed);

// Reads job files into the store. A store that already holds just these jobs is left as it is.
JobStoreSummary ingest_jobs(Context& context, const IngestJobsOptions& options);

// Shows a file's notices and first rejected rows.
void report_job_file(const Context& context, const io::JobFileSummary& file);

}  // namespace rasmine::stages
