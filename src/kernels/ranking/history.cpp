#include "kernels/ranking/history.hpp"

#include <algorithm>
#include <tuple>

namespace rasmine::ranking {
namespace {

// Once the parts are in order of time, each day's first part of a kind stands for the others.
void merge_days(std::vector<ErrorDay>& errors) {
  // What an earlier node left here is told from a true row by that row's kind.
  static thread_local std::vector<std::size_t> row_of_kind;
  const auto time_and_kind = [](const ErrorDay& day) { return std::pair(day.first, day.kind); };
  if (!std::ranges::is_sorted(errors, {}, time_and_kind))
    std::ranges::sort(errors, {}, time_and_kind);
  std::size_t kept = 0;
  for (const ErrorDay& part : errors) {
    if (part.kind >= row_of_kind.size()) row_of_kind.resize(part.kind + 1);
    std::size_t& row = row_of_kind[part.kind];
    if (row < kept && errors[row].kind == part.kind &&
        floor_divide(errors[row].first, kDay) == floor_divide(part.first, kDay)) {
      errors[row].last = std::max(errors[row].last, part.last);
      errors[row].records += part.records;
    } else {
      row = kept++;
      errors[row] = part;
    }
  }
  errors.resize(kept);
  for (ErrorDay& day : errors) {
    day.last = std::max(day.last, day.first);
    day.records = std::max<std::uint64_t>(day.records, 1);
  }
}

auto first_from(const std::vector<KnownDowntime>& downtimes, Micros start) {
  return std::ranges::lower_bound(downtimes, start, {}, &KnownDowntime::start);
}

}  // namespace

KnownDowntime as_known_at(const nodes::Outage& outage, Micros now) {
  KnownDowntime downtime{outage.start};
  if (outage.known_over < now) {
    downtime.end = outage.end;
  } else if (outage.withdrawn < now) {
    // A return that only later records prove is not known yet.
    downtime.service = outage.service_at(std::min(now, outage.end) - 1);
    if (!outage.has_length()) downtime.service = Service::kDown;
  } else if (outage.booted < now) {
    downtime.end = outage.booted;
  }
  return downtime;
}

void History::settle() {
  merge_days(errors);
  std::ranges::sort(downtimes, {}, [](const KnownDowntime& downtime) {
    return std::tuple(downtime.start, downtime.own_until, downtime.end, downtime.service);
  });
  std::ranges::sort(lost_jobs, {},
                    [](const LostJob& job) { return std::pair(job.known, job.outage_start); });
  for (LostJob& job : lost_jobs)
    job.own_until = fails_until(job.outage_start, job.outage_start + 1);
  if (!errors.empty()) first_seen = std::min(first_seen, errors[0].first);
  if (!downtimes.empty()) first_seen = std::min(first_seen, downtimes[0].start);
}

Micros History::fails_until(Micros begin, Micros end) const {
  Micros until = kLongAgo;
  for (auto next = first_from(downtimes, begin); next != downtimes.end() && next->start < end;
       ++next) {
    until = std::max(until, next->own_until);
  }
  return until;
}

HorizonOutcome History::outcome(Micros cutoff, Micros horizon, Micros now) const {
  HorizonOutcome outcome;
  for (auto next = first_from(downtimes, cutoff);
       next != downtimes.end() && next->start < cutoff + horizon; ++next) {
    if (!next->is_own_at(now)) continue;
    outcome.fails = true;
    if (next->end != kNever) outcome.down_seconds += (next->end - next->start) / kSecond;
  }
  if (!outcome.fails) return outcome;
  for (const LostJob& job : lost_jobs) {
    if (job.outage_start >= cutoff && job.outage_start < cutoff + horizon && job.own_until >= now) {
      outcome.lost_node_seconds += job.node_seconds;
    }
  }
  return outcome;
}

std::uint64_t History::own_outages(Micros cutoff) const {
  return std::ranges::count_if(downtimes,
                               [&](const KnownDowntime& one) { return one.is_own_at(cutoff); });
}

}  // namespace rasmine::ranking
