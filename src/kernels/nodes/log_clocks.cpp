#include "kernels/nodes/log_clocks.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

namespace rasmine::nodes {
namespace {

using Shifts = MatchedHour::Shifts;

constexpr Micros kQuarterHour = 15 * kMinute;
constexpr int kQuartersInHour = 4;
constexpr int kFurthest = MatchedHour::kMostQuarters;
// A shift must match in this many hours, and in kFarMore more for each that a rival has.
constexpr std::int64_t kFewestHours = 5;
constexpr std::int64_t kFarMore = 3;
constexpr std::size_t kFewestDays = 3;
// Up to this, a late DOWN may only mean a long SlurmdTimeout.
constexpr int kLongestTimeout = 2 * kQuartersInHour;

Shifts shifts_between(Micros time, std::span<const Micros> causes) {
  Shifts shifts;
  const Micros latest = time + kClockSlack;
  auto cause = std::ranges::upper_bound(causes, latest - (kFurthest + 1) * kQuarterHour);
  while (cause != causes.end()) {
    const std::int64_t shift = floor_divide(latest - *cause, kQuarterHour);
    if (shift < -kFurthest) break;
    shifts.set(kFurthest + shift);
    cause = std::upper_bound(cause, causes.end(), latest - shift * kQuarterHour);
  }
  return shifts;
}

bool has_shift(const Shifts& shifts, std::int64_t shift) {
  return std::abs(shift) <= kFurthest && shifts[kFurthest + shift];
}

bool has_within_hour(const Shifts& shifts, int first) {
  for (int shift = first; shift < first + kQuartersInHour; ++shift) {
    if (has_shift(shifts, shift)) return true;
  }
  return false;
}

// The hours over which the shift gains most on none.
std::span<const MatchedHour> best_stretch(std::span<const MatchedHour> hours, int shift) {
  std::span<const MatchedHour> best;
  std::int64_t best_gain = kFewestHours - 1;
  std::int64_t gain = 0;
  for (std::size_t begin = 0, i = 0; i < hours.size(); ++i) {
    if (gain <= 0) {
      gain = 0;
      begin = i;
    }
    if (has_shift(hours[i].downs, shift)) ++gain;
    if (has_within_hour(hours[i].downs, 0)) gain -= kFarMore;
    if (gain <= best_gain) continue;
    best_gain = gain;
    best = hours.subspan(begin, i + 1 - begin);
  }
  return best;
}

// The hours that the shift matches, or 0 if chance or a slow scheduler could explain them.
std::int64_t proof_of(std::span<const MatchedHour> stretch, LogPair pair, int shift) {
  std::array<std::int64_t, 2 * kFurthest + 1> counts{};
  std::set<std::int64_t> days;
  std::int64_t late_returns = 0;
  for (const MatchedHour& hour : stretch) {
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += hour.downs[i] ? 1 : 0;
    if (has_shift(hour.downs, shift)) days.insert(floor_divide(hour.hour, kDay));
    if (has_within_hour(hour.returns, shift)) ++late_returns;
    if (has_within_hour(hour.returns, 0)) --late_returns;
  }
  std::int64_t rival = 0;
  for (int other = -kFurthest; other <= kFurthest; ++other) {
    // The matches spill into the next quarter hour, and move by an hour with the seasons.
    const int apart = std::abs(other - shift);
    if (apart > 1 && std::abs(apart - kQuartersInHour) > 1)
      rival = std::max(rival, counts[kFurthest + other]);
  }
  const bool may_be_timeout =
      pair != LogPair::kTableAndLog && shift > 0 && shift <= kLongestTimeout && late_returns <= 0;
  const std::int64_t matches = counts[kFurthest + shift];
  const bool is_clear = matches >= kFewestHours + kFarMore * rival && days.size() >= kFewestDays;
  return is_clear && !may_be_timeout ? matches : 0;
}

}  // namespace

void LogMatcher::add(std::span<const NodeRecord> records) {
  std::vector<Micros> crashes, boots, logged_downs;
  for (const NodeRecord& record : records) {
    if (record.change == Change::kFault) crashes.push_back(record.time);
    if (record.change == Change::kBoot) boots.push_back(record.time);
    if (record.change == Change::kDown && !record.is_row) logged_downs.push_back(record.time);
  }
  const auto note = [&](LogPair pair, Micros time, const Shifts& downs, const Shifts& returns) {
    if (downs.any() || returns.any())
      add({pair, floor_divide(time, kHour) * kHour, downs, returns});
  };
  for (const NodeRecord& record : records) {
    const LogPair pair = record.is_row ? LogPair::kTableAndNodes : LogPair::kLogAndNodes;
    if (record.change >= Change::kResponding)
      note(pair, record.time, {}, shifts_between(record.time, boots));
    if (record.change != Change::kDown) continue;
    note(pair, record.time, shifts_between(record.time, crashes), {});
    if (!record.is_row) continue;
    note(LogPair::kTableAndLog, record.time, shifts_between(record.time, logged_downs), {});
    if (record.end != kNever) note(pair, record.end, {}, shifts_between(record.end, boots));
  }
}

void LogMatcher::add(const MatchedHour& more) {
  MatchedHour& hour = hours_.try_emplace({more.pair, more.hour}, more).first->second;
  hour.downs |= more.downs;
  hour.returns |= more.returns;
}

std::vector<MatchedHour> LogMatcher::hours() const {
  std::vector<MatchedHour> all;
  all.reserve(hours_.size());
  for (const auto& [key, hour] : hours_) all.push_back(hour);
  return all;
}

std::optional<LogShift> find_log_shift(std::span<const MatchedHour> hours) {
  for (const LogPair pair :
       {LogPair::kLogAndNodes, LogPair::kTableAndNodes, LogPair::kTableAndLog}) {
    const std::span<const MatchedHour> of_pair(
        std::ranges::lower_bound(hours, pair, {}, &MatchedHour::pair),
        std::ranges::upper_bound(hours, pair, {}, &MatchedHour::pair));
    std::optional<LogShift> best;
    std::int64_t most = 0;
    for (int shift = -kFurthest; shift <= kFurthest; ++shift) {
      if (std::abs(shift) < kQuartersInHour) continue;
      const std::int64_t proof = proof_of(best_stretch(of_pair, shift), pair, shift);
      if (proof <= most) continue;
      most = proof;
      best = {pair, shift * kQuarterHour};
    }
    if (best) return best;
  }
  return std::nullopt;
}

std::int64_t count_matches(std::span<const MatchedHour> hours, LogPair pair,
                           const std::function<Micros(Micros)>& lead_at) {
  return std::ranges::count_if(hours, [&](const MatchedHour& hour) {
    return hour.pair == pair && has_shift(hour.downs, lead_at(hour.hour) / kQuarterHour);
  });
}

}  // namespace rasmine::nodes
