#pragma once

#include <span>
#include <vector>

#include "kernels/nodes/node_record.hpp"

// One node's outages and planned downtime, from what all sources say of it.
namespace rasmine::nodes {

struct Downtime {
  // Its records are [begin, end), and `cause` is the one that stands for it.
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t cause = 0;
  Micros start = 0;
  // When the node had no jobs left, or kNever if it still has.
  Micros down_from = kNever;
  // Its end, and when the log showed that it had ended. The first is kNever if the log does not
  // tell, and both are if the node is not seen to be back.
  Micros over = kNever;
  Micros known_over = kNever;
  // When the scheduler, or a column with an end, first said that the node would stay out.
  Micros withdrawn = kNever;
  // A boot that would have ended it before then.
  Micros booted = kNever;
  // When the scheduler reported a failure in service, if it was the first to tell of it.
  Micros first_report = kNever;
  bool is_planned = false;

  bool operator==(const Downtime&) const = default;
};

// Takes out the records that the next one cancels: the boot of a crash kernel, and the drain with
// which Slurm begins a POWER_DOWN_ASAP.
void cancel_false_changes(std::span<NodeRecord> records);

// `records` are in order of time and change, and `restarts` in order of time. `run_gap` is the
// longest gap within a run.
std::vector<Downtime> find_downtimes(std::span<const NodeRecord> records, Micros run_gap,
                                     std::span<const Restart> restarts = {});

// Whether a record of the downtime is the scheduler's report of what was known already.
inline bool is_duplicate(const NodeRecord& record, const Downtime& downtime) {
  return record.is_scheduler_failure() && record.time != downtime.first_report;
}

}  // namespace rasmine::nodes
