#pragma once

#include <absl/container/flat_hash_map.h>

#include "io/text/time_zone.hpp"
#include "kernels/jobs/workload.hpp"
#include "mpi/sorter.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// Counts the jobs that each rank reads. Applications can be as many as jobs, so they are spilled.
class WorkloadSurvey {
 public:
  WorkloadSurvey(Context& context, const std::filesystem::path& store);

  // In the order of their rows.
  void add(const jobs::Job& job, const jobs::EncodedJob& encoded, std::uint64_t row);
  // Collective. Only the root gets the result.
  jobs::WorkloadTables finish();

 private:
  void spill();

  mpi::Communicator& comm_;
  std::uint64_t budget_;
  io::TimeZone zone_;
  jobs::Workload workload_;
  absl::flat_hash_map<std::uint64_t, jobs::ApplicationCount> applications_;
  std::uint64_t held_bytes_ = 0;
  dist::Sorter<jobs::ApplicationCount, &jobs::ApplicationCount::key> sorter_;
};

}  // namespace rasmine::stages
