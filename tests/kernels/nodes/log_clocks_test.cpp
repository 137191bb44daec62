#include "kernels/nodes/log_clocks.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "kernels/base/random.hpp"

namespace rasmine::nodes {
namespace {

// Twenty crashes of one node, each with a DOWN that is `lead` late or, with none, at any time.
std::vector<NodeRecord> crashes_and_downs(Random& random, Micros span, std::optional<Micros> lead) {
  const auto any_time = [&] { return kDay + static_cast<Micros>(random.below(span)); };
  std::vector<NodeRecord> records;
  for (int i = 0; i < 20; ++i) {
    const Micros crash = any_time();
    records.push_back({.time = crash, .change = Change::kFault});
    records.push_back(
        {.time = lead ? crash + 5 * kMinute + *lead : any_time(), .change = Change::kDown});
  }
  std::ranges::sort(records, {}, &NodeRecord::time);
  return records;
}

TEST(LogClocks, MatchesAreThoseOfAllPairs) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const std::vector<NodeRecord> records = crashes_and_downs(random, 5 * kDay, std::nullopt);
    std::map<Micros, MatchedHour::Shifts> expected;
    for (const NodeRecord& down : records) {
      for (const NodeRecord& crash : records) {
        if (down.change != Change::kDown || crash.change != Change::kFault) continue;
        const std::int64_t shift = floor_divide(down.time + kClockSlack - crash.time, 15 * kMinute);
        if (std::abs(shift) > MatchedHour::kMostQuarters) continue;
        expected[down.time / kHour * kHour].set(MatchedHour::kMostQuarters + shift);
      }
    }
    LogMatcher matcher;
    matcher.add(records);
    std::map<Micros, MatchedHour::Shifts> found;
    for (const MatchedHour& hour : matcher.hours()) found[hour.hour] = hour.downs;
    ASSERT_EQ(found, expected) << seed;
  }
}

TEST(LogClocks, OnlyARealShiftIsFound) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const auto lead_found = [&](std::optional<Micros> lead) {
      LogMatcher matcher;
      for (int node = 0; node < 5; ++node) matcher.add(crashes_and_downs(random, 300 * kDay, lead));
      return find_log_shift(matcher.hours()).value_or(LogShift()).lead;
    };
    for (const Micros lead : {-6 * kHour, -kHour, Micros{0}, 5 * kHour + 30 * kMinute}) {
      ASSERT_EQ(lead_found(lead), lead) << seed;
    }
    ASSERT_EQ(lead_found(std::nullopt), 0) << seed;
  }
}

}  // namespace
}  // namespace rasmine::nodes
