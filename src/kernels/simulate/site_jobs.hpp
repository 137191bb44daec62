#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/jobs/job.hpp"
#include "kernels/simulate/site_plan.hpp"

namespace rasmine::simulate {

struct SiteJob {
  jobs::Job job;
  // Its own number, which for a task of an array is not its id.
  std::uint64_t number = 0;
  // On each of its nodes.
  int slots = 0;
  // How long it runs if no node fails.
  Micros length = 0;
  std::vector<std::uint32_t> nodes;
  // A node's failure ends it, whatever its length.
  bool is_killed = false;

  void set_outcome(const char* state, int exit_code, int signal) {
    job.state = state;
    job.exit_code = exit_code;
    job.signal = signal;
  }
};

using SiteJobSink = std::function<void(const SiteJob&)>;

// Fits the workload of simulate_jobs to the site. The jobs come in the order of their submission,
// with consecutive numbers, and have not started.
void draw_site_jobs(const SitePlan& plan, const SiteJobSink& sink);

}  // namespace rasmine::simulate
