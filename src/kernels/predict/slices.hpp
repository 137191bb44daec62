#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/base/time.hpp"

namespace rasmine::predict {

// A tracker is warmed up on this much of the past: twice the longest decayed count.
inline constexpr Micros kWarmUp = 2 * kDay;

// What started on one day, counted from the epoch in UTC.
struct DayCounts {
  std::int64_t day = 0;
  std::uint64_t runs = 0;
  std::uint64_t events = 0;
};

// A period of the log that is played by itself, from a warm-up of its own.
struct Slice {
  Period period;
  // Of the fold that it lies in.
  std::size_t block = 0;
  // Among all slices.
  std::size_t index = 0;
  double work = 0;
};

// Cuts the blocks at midnights into slices of about equal work. The cuts depend on the log's
// content alone, never on the number of ranks. `days` is sorted, and has each day once.
std::vector<Slice> cut_slices(std::span<const Period> blocks, std::span<const DayCounts> days,
                              bool scoped);

}  // namespace rasmine::predict
