#include "kernels/base/believable_period.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace rasmine {
namespace {

constexpr Micros k2024 = 19723 * kDay;
constexpr Micros k2099 = 47117 * kDay;

Micros drawn(std::mt19937_64& random, Micros low, Micros high) {
  return low + static_cast<Micros>(random() % static_cast<std::uint64_t>(high - low + 1));
}

std::vector<Burst> records_at_random(std::mt19937_64& random, Period period, int count) {
  std::vector<Burst> records;
  for (int i = 0; i < count; ++i) {
    const Micros time = drawn(random, period.first, period.last);
    records.push_back({time, time, 1});
  }
  return records;
}

Period whole_of(const std::vector<Burst>& bursts) {
  return {std::ranges::min(bursts, {}, &Burst::first).first,
          std::ranges::max(bursts, {}, &Burst::last).last};
}

TEST(BelievablePeriod, LeavesOutBootsWithWrongClocksInAnyOrder) {
  for (int seed = 0; seed < 100; ++seed) {
    std::mt19937_64 random(seed);
    const Micros start = k2024 + drawn(random, 10, 300) * kDay;
    std::vector<Burst> log =
        records_at_random(random, {start, start + drawn(random, 2, 400) * kDay}, 1500);
    const Period clean = whole_of(log);
    BelievablePeriod right;
    for (Micros boots = drawn(random, 1, 5); boots > 0; --boots) {
      const Micros ahead = clean.last + (50 * boots + drawn(random, 0, 30)) * kDay;
      const Micros time = std::array{Micros{0}, k2024, ahead, k2099}[random() % 4];
      log.push_back({time, time + drawn(random, 0, 5 * kMinute), 1 + random() % 500});
      right.outliers += log.back().count;
      right.first_outlier = std::min(right.first_outlier, time);
    }
    std::ranges::shuffle(log, random);
    const BelievablePeriod found = believable_period(log);
    EXPECT_EQ(found.period, clean) << seed;
    EXPECT_EQ(found.outliers, right.outliers) << seed;
    EXPECT_EQ(found.first_outlier, right.first_outlier) << seed;
  }
}

TEST(BelievablePeriod, KeepsSparseAndTinyLogsWhole) {
  for (int seed = 0; seed < 400; ++seed) {
    std::mt19937_64 random(seed);
    const Period period{k2024, k2024 + drawn(random, 1, 3000) * kDay};
    std::vector<Burst> log = records_at_random(random, period, 1 + seed % 200);
    const Period clean = whole_of(log);
    EXPECT_EQ(believable_period(log).period, clean) << seed;
    log.push_back({0, kMinute, 300});
    log.push_back({k2099, k2099, 1});
    EXPECT_EQ(believable_period(log).period, clean) << seed;
  }
}

TEST(BelievablePeriod, KeepsWhatLiesBeyondARealHole) {
  const Burst year{k2024, k2024 + 365 * kDay, 400'000};
  const Burst quiet_weeks{k2024 - 148 * kDay, k2024 - 126 * kDay, 2000};
  const Burst first_day_back{year.last + 90 * kDay, year.last + 91 * kDay, 1000};
  const std::vector<Burst> log{year, quiet_weeks, first_day_back};
  EXPECT_EQ(believable_period(log).period, whole_of(log));
}

TEST(BelievablePeriod, AHoleExcusesNoOutlier) {
  const std::vector<Burst> log{{k2024, k2024 + 30 * kDay, 9000},
                               {k2024 + 200 * kDay, k2024 + 300 * kDay, 30'000},
                               {k2024 + 360 * kDay, k2024 + 360 * kDay, 1}};
  EXPECT_EQ(believable_period(log).outliers, 1);
}

TEST(BelievablePeriod, BelievesATraceThatCountsFromZero) {
  const std::vector<Burst> trace{{0, 60 * kDay, 5000}, {k2024, k2024, 1}, {k2099, k2099, 1}};
  EXPECT_EQ(believable_period(trace).period, (Period{0, 60 * kDay}));
}

TEST(BelievablePeriod, DoubtsAHostWhoseClockIsNeverSet) {
  const std::vector<Burst> log{{0, 90 * kDay, 5000}, {k2024, k2024 + 90 * kDay, 10'000}};
  EXPECT_EQ(believable_period(log).outliers, 5000);
}

}  // namespace
}  // namespace rasmine
