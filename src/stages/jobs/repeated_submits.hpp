#pragma once

#include <absl/container/flat_hash_set.h>

#include <functional>
#include <vector>

#include "stages/jobs/job_clock.hpp"
#include "stages/jobs/job_store_update.hpp"

namespace rasmine::stages {

// A dump in local time puts a job of the hour that repeats in autumn into its first pass. This
// moves it to the second where another dump has it there, so that it is stored once.
class RepeatedSubmits {
 public:
  explicit RepeatedSubmits(io::TimeZone zone) : zone_(std::move(zone)) {}

  // Gives the job to `update`, unless it has to wait.
  void add(std::size_t clock, jobs::Job&& job, JobStoreUpdate& update);

  // Collective. Gives `update` the jobs that waited, and its changes to those of `old`, which may
  // be null. It must outlive the update's count.
  void finish(mpi::Communicator& comm, std::span<const JobClock> clocks, const io::JobStore* old,
              JobStoreUpdate& update);

 private:
  enum class HourPass { kOnly, kFirst, kSecond };

  HourPass pass_of(Micros time);
  void move_if_second(jobs::Job& job);

  io::TimeZone zone_;
  // Times around the last one looked up, during which the clocks do not change.
  Period steady_{1, 0};
  std::vector<std::pair<std::size_t, jobs::Job>> firsts_;
  std::vector<std::uint64_t> seconds_;
  std::vector<Micros> hours_;
  absl::flat_hash_set<std::uint64_t> sure_firsts_;
  absl::flat_hash_set<std::uint64_t> all_seconds_;
};

}  // namespace rasmine::stages
