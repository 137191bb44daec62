#include "stages/nodes/describe_downtime.hpp"

#include "kernels/nodes/slurm_messages.hpp"
#include "kernels/runs/periods.hpp"

namespace rasmine::stages {
namespace {

using nodes::Change;

// How much a category tells of what broke.
int weight_of(std::string_view category) {
  return category == "other" ? 0 : category == "unresponsive" ? 1 : 2;
}

// The first record or reason that tells what broke decides the category, and the first reason that
// tells most is shown.
void explain_cause(const io::Timeline& timeline, ReasonRules& rules, const NodeTrace& trace,
                   const nodes::Downtime& downtime, nodes::Outage& outage) {
  const bool is_fault = trace.records[downtime.cause].change == Change::kFault;
  int weight_of_reason = -1;
  const auto consider = [&](std::size_t index) {
    std::string category = "other";
    if (const NodeEntry* given = trace.reasons[index]) {
      ReasonClass found = rules.classify(given->reason);
      category = found.is_planned && !downtime.is_planned ? "other" : found.category;
      // Words of the site's own say more than Slurm's.
      const int weight = weight_of(category) == 2 ? 2 : given->fatal || found.is_planned ? 0 : 1;
      if (weight > weight_of_reason) {
        weight_of_reason = weight;
        outage.reason = given->reason;
        outage.reason_template = std::move(found.text_template);
      }
    } else if (trace.records[index].change == Change::kFault &&
               (index == downtime.cause || !is_fault)) {
      category = timeline.types()[trace.entries[index]->type].category;
    }
    if (weight_of(category) > weight_of(outage.category)) outage.category = std::move(category);
  };
  outage.category = "other";
  consider(downtime.cause);
  outage.first_category = outage.category;
  // What happens to a node that is out as planned is part of the plan.
  for (std::size_t i = downtime.begin; i < downtime.end && !downtime.is_planned; ++i) {
    if (trace.records[i].change == Change::kReserved) continue;
    consider(i);
    if (trace.records[i].time <= outage.start + nodes::kKillsBeforeAction)
      outage.first_category = outage.category;
  }
}

// A drain in the event table, of which the log does not tell.
bool is_only_a_row(const NodeTrace& trace, std::size_t index) {
  const nodes::NodeRecord& row = trace.records[index];
  if (!row.is_row || !row.is_drain()) return false;
  for (const nodes::NodeRecord& next : std::span(trace.records).subspan(index)) {
    if (next.time > row.time + nodes::kClockSlack) break;
    if (next.is_drain() && !next.is_row) return false;
  }
  return true;
}

}  // namespace

nodes::Outage describe(const io::Timeline& timeline, const nodes::Observation& observation,
                       ReasonRules& rules, const NodeTrace& trace,
                       const nodes::Downtime& downtime) {
  const NodeEntry& cause = *trace.entries[downtime.cause];
  nodes::Outage outage;
  outage.start = outage.last_record = downtime.start;
  outage.end = downtime.over;
  outage.node = cause.node;
  outage.type = timeline.types()[cause.type].name;
  outage.type_index = cause.type;
  outage.message = cause.message;
  outage.withdrawn = downtime.withdrawn;
  outage.booted = downtime.booted;
  outage.known_over = downtime.known_over;
  outage.awaits_return = downtime.known_over == kNever && downtime.withdrawn != kNever;
  outage.down_from = downtime.down_from;
  const Micros until = outage.has_length() ? outage.end : outage.down_from;
  outage.down_until = std::max(outage.down_from, std::min(until, observation.period.last));
  outage.length = observation.length_within(outage.down_from, outage.down_until);
  for (std::size_t i = downtime.begin; i < downtime.end; ++i) {
    if (trace.records[i].fatal) outage.last_record = std::max(outage.start, trace.records[i].time);
  }
  if (overlaps(timeline.excluded(), {outage.start, outage.start}))
    outage.kind = nodes::DowntimeKind::kExcluded;
  if (downtime.is_planned) outage.kind = nodes::DowntimeKind::kPlanned;
  explain_cause(timeline, rules, trace, downtime, outage);
  return outage;
}

std::vector<nodes::FaultBurst> bursts_of(const NodeTrace& trace, const nodes::Downtime& downtime,
                                         const nodes::Outage& outage) {
  std::vector<nodes::FaultBurst> bursts;
  for (std::size_t i = downtime.begin; i < downtime.end; ++i) {
    const NodeEntry& entry = *trace.entries[i];
    const bool is_start = i == downtime.cause && !downtime.is_planned &&
                          entry.change != Change::kFoundDown &&
                          !nodes::is_caused_by_job(outage.reason);
    if (!entry.fatal && !is_start && entry.change != Change::kSetDown) continue;
    const Micros last = entry.time + (entry.fatal ? entry.span : 0);
    if (!bursts.empty() && entry.killed_job.empty() && bursts.back().killed_job.empty() &&
        entry.time <= bursts.back().last + nodes::kVictimAfter &&
        last <= bursts.back().first + nodes::kLongestBurst) {
      bursts.back().last = std::max(bursts.back().last, last);
      bursts.back().waited_for_jobs = false;
    } else {
      bursts.push_back({entry.time, last, outage.node, outage.start, outage.category, outage.kind,
                        entry.killed_job, is_only_a_row(trace, i)});
    }
  }
  return bursts;
}

bool lacks_reason(const NodeTrace& trace, const nodes::Downtime& downtime) {
  const NodeEntry* given = trace.reasons[downtime.cause];
  return given != nullptr && given->span > kSecond &&
         downtime.start > given->time + nodes::kKillsBeforeAction;
}

}  // namespace rasmine::stages
