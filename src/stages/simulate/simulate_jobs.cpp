#include "stages/simulate/simulate.hpp"

#include <fmt/core.h>

#include "io/files/file.hpp"
#include "io/jobs/job_file.hpp"

namespace rasmine::stages {

SimulatedJobs write_simulated_jobs(const SimulateJobsOptions& options) {
  if (!options.force) require_simulated_or_new(options.output);
  const auto to_the_second = [](Micros time) { return format_time(time).substr(0, 19); };
  io::AtomicFile file(options.output);
  std::string text =
      "JobID|User|JobName|Submit|Start|End|NNodes|ReqCPUS|TimelimitRaw|Partition|State|WorkDir|"
      "Cluster\n";
  std::uint64_t failed = 0;
  simulate_jobs(options, [&](const jobs::Job& job) {
    failed += job.state == "FAILED" ? 1 : 0;
    text += fmt::format("{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}\n", job.id, job.user, job.name,
                        to_the_second(job.submit), to_the_second(job.start), to_the_second(job.end),
                        job.nodes, job.cpus, job.time_limit_minutes, job.partition, job.state,
                        job.workdir, io::kSimulatedCluster);
    if (text.size() < 1 << 20) return;
    file.write(text);
    text.clear();
  });
  file.write(text);
  file.commit();
  return {options.output, options.jobs, failed, static_cast<std::uint64_t>(options.days)};
}

}  // namespace rasmine::stages
