#include "kernels/nodes/victim_finder.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "kernels/nodes/host_list.hpp"

namespace rasmine::nodes {
namespace {

constexpr Micros kGreatestShift = kMostSteps * kShiftStep;

void keep_earlier(const FaultBurst& burst, const FaultBurst*& kept) {
  const auto order = [](const FaultBurst& of) {
    return std::tie(of.kind, of.outage_start, of.node, of.first);
  };
  if (kept == nullptr || order(burst) < order(*kept)) kept = &burst;
}

// A requeued job keeps its id, and another cluster has the same ids. So the kill must be on one of
// this attempt's nodes and near its end, by either clock.
bool says_it_killed(const FaultBurst& burst, const EndedJob& job) {
  if (burst.killed_job.empty() || burst.killed_job != job.id) return false;
  if (job.is_node_fail) return std::abs(burst.first - job.end) <= kGreatestShift;
  return burst.first >= std::max(job.start, job.end - kHour) &&
         burst.first <= job.end + kVictimAfter;
}

// The shift of an hour or more that strikes most jobs, and of several the smallest.
int best_step(const ShiftCounts& struck) {
  int best = kHour / kShiftStep;
  for (int steps = best; steps <= kMostSteps; ++steps) {
    for (const int step : {steps, -steps}) {
      if (struck[kMostSteps + step] > struck[kMostSteps + best]) best = step;
    }
  }
  return best;
}

}  // namespace

Period VictimFinder::reach(Period ends) {
  return {ends.first - kVictimBefore - kGreatestShift - kLongestBurst,
          ends.last + kVictimAfter + kGreatestShift};
}

VictimFinder::VictimFinder(std::vector<FaultBurst> bursts, const LocationHierarchy& hierarchy)
    : bursts_(std::move(bursts)), hierarchy_(hierarchy) {
  for (std::uint32_t i = 0; i < bursts_.size(); ++i) {
    const FaultBurst& burst = bursts_[i];
    const IndexedBurst entry{{burst.first, burst.last}, i};
    at_place_[burst.node].push_back(entry);
  }
  for (const auto& [node, entries] : at_place_) {
    for (const std::string_view place : places_above(node)) {
      Entries& within = within_place_[std::string(place)];
      within.insert(within.end(), entries.begin(), entries.end());
    }
  }
}

std::vector<std::string_view> VictimFinder::places_above(std::string_view node) const {
  std::vector<std::string_view> places;
  for (std::size_t level = 0; level < hierarchy_.levels().size(); ++level) {
    const std::string_view place = hierarchy_.place(level, node);
    if (!place.empty() && place != node) places.emplace_back(place);
  }
  return places;
}

VictimFinder::Entries VictimFinder::entries_on(std::string_view host) const {
  Entries entries;
  const auto add = [&](const auto& by_place, std::string_view place) {
    const auto found = by_place.find(absl::string_view(place.data(), place.size()));
    if (found != by_place.end()) std::ranges::copy(found->second, std::back_inserter(entries));
  };
  const std::string_view node = hierarchy_.node_of(host);
  add(at_place_, node);
  add(within_place_, node);
  for (const std::string_view place : places_above(node)) add(at_place_, place);
  std::ranges::sort(entries, {}, &IndexedBurst::burst);
  return entries;
}

void VictimFinder::strike(const IndexedBurst& entry, Period window, Strikes& strikes) const {
  const std::int64_t least = std::max<std::int64_t>(
      -floor_divide(entry.records.last - window.first, kShiftStep), -kMostSteps);
  const std::int64_t most = std::min<std::int64_t>(
      floor_divide(window.last - entry.records.first, kShiftStep), kMostSteps);
  for (std::int64_t step = least; step <= most; ++step) {
    const FaultBurst& burst = bursts_[entry.burst];
    if (step == 0) keep_earlier(burst, strikes.burst);
    if (burst.kind != DowntimeKind::kOutage) continue;
    strikes.shifts.set(kMostSteps + step);
    const auto chance = std::ranges::find(kChanceSteps, step);
    if (chance != kChanceSteps.end()) {
      keep_earlier(burst, strikes.by_chance[chance - kChanceSteps.begin()]);
    }
  }
}

Strikes VictimFinder::judge(const EndedJob& job) {
  Strikes strikes;
  if (bursts_.empty()) return strikes;
  const Period window{std::max(job.start + 1, job.end - kVictimBefore), job.end + kVictimAfter};
  const Period starts = reach({job.end, job.end});
  const FaultBurst* kill = nullptr;
  expand_host_list(job.node_list, [&](std::string_view host) {
    const Entries& entries = on_host_[host];
    auto entry = std::ranges::partition_point(
        entries, [&](const IndexedBurst& each) { return each.records.first < starts.first; });
    for (; entry != entries.end() && entry->records.first <= starts.last; ++entry) {
      if (job.was_stopped && bursts_[entry->burst].waited_for_jobs) continue;
      strike(*entry, window, strikes);
      if (says_it_killed(bursts_[entry->burst], job)) keep_earlier(bursts_[entry->burst], kill);
    }
  });
  if (strikes.burst == nullptr) strikes.burst = kill;
  return strikes;
}

std::optional<ClockOffset> find_clock_offset(const ShiftCounts& struck,
                                             const ShiftCounts& struck_fails,
                                             std::uint64_t node_fails) {
  const int step_of_fails = best_step(struck_fails);
  const std::uint64_t fails = struck_fails[kMostSteps + step_of_fails];
  if (fails > 2 * struck_fails[kMostSteps] && 3 * fails >= node_fails) {
    return ClockOffset{step_of_fails * kShiftStep, fails >= 3};
  }
  // Other jobs are struck by chance at any shift, and in bursts, so the best must stand far out.
  ShiftCounts sorted = struck;
  std::ranges::sort(sorted);
  const std::uint64_t usual = std::max(sorted[kShifts * 9 / 10], struck[kMostSteps]);
  const int step = best_step(struck);
  const bool fails_fit = struck_fails[kMostSteps] > 0 && struck_fails[kMostSteps] >= fails;
  if (!fails_fit && struck[kMostSteps + step] >= 3 * usual + 5)
    return ClockOffset{step * kShiftStep, true};
  return std::nullopt;
}

}  // namespace rasmine::nodes
