#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/store/node_states.hpp"
#include "kernels/nodes/node_record.hpp"
#include "kernels/nodes/observation.hpp"
#include "stages/context.hpp"
#include "stages/nodes/reason_rules.hpp"

namespace rasmine::stages {

// Enough to tell what broke. The store has the whole of it.
inline constexpr std::size_t kLongestOutageMessage = 4096;

// A fatal piece or a state record, on its way to the rank that has its node.
struct NodeEntry {
  std::uint64_t node_hash = 0;
  Micros time = 0;
  Micros end = kNever;
  // As io::record_tag gives it.
  std::uint64_t tag = 0;
  std::uint32_t type = 0;
  std::uint32_t span = 0;
  // Zero for a state record, since a piece counts it.
  std::uint32_t records = 0;
  nodes::Change change = nodes::Change::kNone;
  bool fatal = false;
  bool is_state = false;
  bool is_row = false;
  bool is_planned = false;
  bool has_jobs = false;
  std::string node{};
  // Left out where the record cannot start an outage.
  std::string message{};
  std::string reason{};
  std::string killed_job{};

  nodes::NodeRecord record() const {
    return {time, end, change, fatal, is_row, is_planned, has_jobs};
  }
  RASMINE_FIELDS(node_hash, time, end, tag, type, span, records, change, fatal, is_state, is_row,
                 is_planned, has_jobs, node, message, reason, killed_job)
};

// What the records say of the whole machine. It is the same on every rank.
struct MachineStates {
  // The log's period and gaps, widened by the ends of its outages and by the periods that Slurm was
  // asked about.
  nodes::Observation observation;
  std::vector<nodes::Restart> restarts;
  io::MissingStates missing;
};

// Collective. Gives `take` this rank's share of the entries.
MachineStates scan_entries(Context& context, const io::Timeline& timeline, ReasonRules& rules,
                           bool with_messages, const std::function<void(NodeEntry&&)>& take);

}  // namespace rasmine::stages
