#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "io/jobs/job_store.hpp"
#include "kernels/nodes/job_sizes.hpp"
#include "stages/nodes/victims.hpp"

namespace rasmine::stages {

// As in VictimTables.
struct JoinedJobs {
  std::vector<nodes::Victim> victims;
  std::vector<nodes::Victim> by_chance;
  std::vector<nodes::Victim> stopped;
  std::vector<nodes::Victim> unexplained;
};

struct JoinCounts {
  std::uint64_t jobs_joined = 0;
  std::uint64_t node_fails = 0;
  nodes::ShiftCounts struck{};
  nodes::ShiftCounts struck_fails{};
  nodes::JobExposure exposure;
  absl::flat_hash_map<std::int64_t, AccountedHour> hours;
};

// Judges one rank's jobs. It holds those that did not complete until they fill a quarter of the
// memory, and then reads just the bursts around their ends.
class JobJoiner {
 public:
  JobJoiner(const io::Timeline& timeline, const OutageTables& outages, std::uint64_t memory_bytes);

  void add(const io::JobPlacement& job);
  // Those added since the last call, in the order of their rows.
  JoinedJobs take();
  JoinCounts& counts() { return counts_; }

 private:
  struct HeldJob {
    std::uint64_t row = 0;
    Micros start = 0;
    Micros end = 0;
    std::int64_t nodes = 0;
    std::int64_t gpus = 0;
    // Its first in `texts_`.
    std::size_t text = 0;
  };

  void judge_held();
  void judge(std::span<HeldJob> jobs);
  void judge(const HeldJob& job, nodes::VictimFinder& finder);
  nodes::Victim as_victim(const HeldJob& job, const nodes::FaultBurst* burst) const;

  const io::Table<nodes::FaultBurst>& bursts_;
  LocationHierarchy hierarchy_;
  const nodes::Observation& observed_;
  std::uint64_t budget_;
  std::vector<HeldJob> held_;
  StringTable texts_;
  JoinedJobs joined_;
  JoinCounts counts_;
};

// Whether it has nodes, and ran on them to an end.
inline bool has_run(const io::JobPlacement& job) {
  return !job.node_list.empty() && job.start != kNever && job.end != kNever;
}

}  // namespace rasmine::stages
