#pragma once

#include <cstdint>
#include <vector>

#include "kernels/base/time.hpp"

namespace rasmine {

// Records or jobs with no silence of more than a day among them.
struct Burst {
  Micros first = 0;
  Micros last = 0;
  std::uint64_t count = 0;
};

// What lies outside the period is an outlier: it was stamped by a wrong clock.
struct BelievablePeriod {
  Period period;
  std::uint64_t outliers = 0;
  // The time of the earliest outlier, or kNever.
  Micros first_outlier = kNever;

  bool holds(Micros time) const { return period.first <= time && time <= period.last; }
};

// The one place that decides which times of a log or trace to believe. It starts from the
// weightiest stretch, and takes in every other one but those that are both slight and far away.
// Bursts may come in any order, overlap, and be cut in any way, such as one for each day and rank.
// With none, the period is {0, 0}.
BelievablePeriod believable_period(std::vector<Burst> bursts);

// Clocks that were never set, or that overflowed, show such times.
constexpr bool is_outlandish(Micros time) {
  constexpr Micros k1981 = 4018 * kDay;
  constexpr Micros k2080 = 40177 * kDay;
  return time < k1981 || time >= k2080;
}

}  // namespace rasmine
