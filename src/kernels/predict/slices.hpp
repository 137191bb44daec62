#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/base/time.hpp"

namespace rasmine::predict {

// A tracker is warmed up on this much of the past: twice the longest scale of a decayed count.
inline constexpr Micros kWarmUp = 2 * kDay;

// A period of the log that one tracker plays.
struct Slice {
  Period period;
  // Of the fold that it lies in.
  std::size_t block = 0;
  double work = 0;
};

// What started in one step of time.
struct StepCounts {
  Micros start = 0;
  std::uint64_t runs = 0;
  std::uint64_t events = 0;
};

// How a log is cut. That depends on its content alone, never on the number of ranks.
class SliceCutter {
 public:
  SliceCutter(Period period, std::uint64_t runs, bool scoped);

  // Whether each slice starts from the HistorySums of all before it, and not from a warm-up.
  bool carries_history() const { return carries_history_; }
  // Cuts lie at multiples of this.
  Micros step() const { return step_; }
  // Into slices of about equal work. `steps` is sorted, and has each step once.
  std::vector<Slice> cut(std::span<const Period> blocks, std::span<const StepCounts> steps) const;

 private:
  // Zero to leave the blocks whole.
  std::uint64_t wanted_ = 0;
  bool carries_history_ = false;
  Micros step_ = kDay;
};

}  // namespace rasmine::predict
