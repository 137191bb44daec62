#pragma once

#include <cstdint>
#include <string>

#include "io/files/file.hpp"
#include "kernels/base/fields.hpp"
#include "kernels/jobs/simulator.hpp"
#include "kernels/simulate/ras_plan.hpp"
#include "kernels/simulate/site_plan.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

struct SimulateRasOptions {
  std::string output;
  simulate::Scenario scenario = simulate::Scenario::kPaper;
  std::uint64_t records = 500'000;
  std::uint64_t seed = 1;
  simulate::Machine machine;
  bool force = false;
};

struct SimulatedRas {
  std::string log, truth;
  std::uint64_t records = 0, fatal_records = 0, incidents = 0;
  std::int64_t days = 0;
  RASMINE_FIELDS(records, fatal_records, incidents, truth)
};

// Writes the log, and the planted truth beside it.
SimulatedRas simulate_ras(const Context& context, const SimulateRasOptions& options);

struct SimulateSiteOptions {
  std::string folder;
  simulate::SiteOptions site;
  bool force = false;
};

struct SimulatedSite {
  std::string folder;
  std::uint64_t nodes = 0, days = 0, lines = 0, jobs = 0, outages = 0, victims = 0;
  RASMINE_FIELDS(folder, nodes, days, lines, jobs, outages, victims)
};

// Writes a Slurm site's logs, accounting and inventory, and what was planted in them.
SimulatedSite simulate_site(const Context& context, const SimulateSiteOptions& options);

struct SimulateJobsOptions : jobs::SimulationOptions {
  std::string output;
  bool force = false;
};

struct SimulatedJobs {
  std::string trace;
  std::uint64_t jobs = 0, failed = 0, days = 0;
  RASMINE_FIELDS(jobs, failed)
};

// Writes a simulated trace in the layout of sacct -P.
SimulatedJobs write_simulated_jobs(const SimulateJobsOptions& options);

// Throws InputError if `path` holds anything but a simulated log, its truth or a simulated trace.
inline void require_simulated_or_new(const std::string& path) {
  io::require_replaceable(path,
                          R"(- \d+ \S+ \S+ \S+ \S+ SIM |)"
                          R"(\{\n "scenario": "\w+",\n "seed": \d+,\n "records": |)"
                          R"(JobID\|.*\n.*\|rasmine-simulated\n)",
                          "simulation's output; choose another name, or pass --force");
}

}  // namespace rasmine::stages
