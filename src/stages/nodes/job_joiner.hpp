#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "io/jobs/job_store.hpp"
#include "kernels/nodes/outage_tally.hpp"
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

// Judges one rank's jobs. It holds a batch of those that did not complete, and then reads just the
// fault bursts around their ends.
class JobJoiner {
 public:
  JobJoiner(const dist::Runtime& runtime, const io::Timeline& timeline, const OutageTables& outages)
      : runtime_(runtime), hierarchy_(timeline.hierarchy()), outages_(outages) {}

  void add(const io::JobPlacement& job);
  // Those added since the last call, in the order of their rows.
  JoinedJobs take();
  JoinCounts& counts() { return counts_; }

 private:
  // As a victim that no record explains.
  struct HeldJob : nodes::Victim {
    Micros start = 0;
  };

  void judge_held();
  void judge(std::span<HeldJob> jobs);
  void judge(const HeldJob& job, nodes::VictimFinder& finder);

  const dist::Runtime& runtime_;
  const LocationHierarchy& hierarchy_;
  const OutageTables& outages_;
  std::vector<HeldJob> held_;
  std::uint64_t held_bytes_ = 0;
  JoinedJobs joined_;
  JoinCounts counts_;
};

// Whether it has nodes, and ran on them to an end.
inline bool has_run(const io::JobPlacement& job) {
  return !job.node_list.empty() && job.start != kNever && job.end != kNever;
}

}  // namespace rasmine::stages
