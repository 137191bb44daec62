#include "kernels/nodes/observation.hpp"

#include <algorithm>

namespace rasmine::nodes {
namespace {

constexpr Micros kWeek = 7 * kDay;
constexpr std::uint64_t kBusyRecordsPerDay = 100;

}  // namespace

bool Observation::holds(Micros time) const {
  const auto gap = std::ranges::upper_bound(gaps, time, {}, &Period::last);
  return period.contains(time) && (gap == gaps.end() || time <= gap->first);
}

Micros Observation::length_within(Micros from, Micros to) const {
  from = std::max(from, period.first);
  to = std::min(to, period.last);
  if (to <= from) return 0;
  Micros length = to - from;
  auto gap = std::ranges::upper_bound(gaps, from, {}, &Period::last);
  for (; gap != gaps.end() && gap->first < to; ++gap) {
    length -= std::min(gap->last, to) - std::max(gap->first, from);
  }
  return length;
}

std::vector<Period> find_gaps(std::span<const Incident> bursts) {
  std::vector<Period> silences;
  std::uint64_t records = 0;
  Micros busy = 0;
  Micros short_silences = 0;
  for (std::size_t i = 0; i < bursts.size(); ++i) {
    records += bursts[i].records;
    busy += bursts[i].last - bursts[i].first;
    if (i == 0) continue;
    const Micros length = bursts[i].first - bursts[i - 1].last;
    silences.push_back({bursts[i - 1].last, bursts[i].first});
    short_silences += length <= kWeek ? length : 0;
  }
  // Silences that come every week, such as weekends, are the log's habit.
  const auto are_rare = [&] { return std::ssize(silences) <= 1 + busy / kWeek; };
  const bool is_dense = busy >= kDay / 2 && records >= kBusyRecordsPerDay * (busy / kDay + 1);
  if (is_dense && are_rare()) return silences;
  std::erase_if(silences, [](Period silence) { return silence.last - silence.first <= kWeek; });
  const bool is_steady = is_dense || (busy >= 3 * kDay && busy >= short_silences);
  if (!is_steady || !are_rare()) silences.clear();
  return silences;
}

}  // namespace rasmine::nodes
