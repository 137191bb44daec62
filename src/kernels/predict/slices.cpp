#include "kernels/predict/slices.hpp"

#include <algorithm>

namespace rasmine::predict {
namespace {

constexpr std::uint64_t kRunsPerSlice = 25'000;
// At a scope the places divide the work too, and each slice costs a warm-up.
constexpr std::uint64_t kRunsPerScopedSlice = 125'000;
// Each slice costs a new tracker, so once there are this many they grow before they multiply.
constexpr std::uint64_t kMostSmallSlices = 384;
constexpr std::uint64_t kRunsPerLargeSlice = 500'000;
constexpr std::uint64_t kMostSlices = 8192;
// A smaller log takes about a second on one rank.
constexpr std::uint64_t kFewestRunsToCut = 500'000;
constexpr Micros kStepsPerSlice = 16;

// An event that is looked at costs as much as many runs, but a storm is looked at once a minute.
double work_of(const StepCounts& step, Micros length) {
  constexpr std::uint64_t kRunsPerEvent = 32;
  const std::uint64_t most_looked_at = 4 * (length / kMinute);
  return static_cast<double>(step.runs + kRunsPerEvent * std::min(step.events, most_looked_at));
}

}  // namespace

SliceCutter::SliceCutter(Period period, std::uint64_t runs, bool scoped) {
  if (runs < kFewestRunsToCut) return;
  const std::uint64_t small_slices = runs / (scoped ? kRunsPerScopedSlice : kRunsPerSlice);
  wanted_ =
      std::clamp(runs / kRunsPerLargeSlice, std::min(small_slices, kMostSmallSlices), kMostSlices);
  if (scoped) return;
  carries_history_ = true;
  const Micros steps = kStepsPerSlice * static_cast<Micros>(wanted_);
  step_ = ((period.last - period.first) / steps / kMinute + 1) * kMinute;
}

std::vector<Slice> SliceCutter::cut(std::span<const Period> blocks,
                                    std::span<const StepCounts> steps) const {
  double work = 0;
  for (const StepCounts& step : steps) work += work_of(step, step_);
  // A slice much shorter than its warm-up would mostly repeat its neighbour's work.
  const Micros shortest = carries_history_ ? 1 : kWarmUp;
  std::vector<Slice> slices;
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    const Period whole = blocks[block];
    slices.push_back({whole, block, 1});
    auto step = std::ranges::upper_bound(steps, whole.first - step_, {}, &StepCounts::start);
    for (; step != steps.end() && step->start <= whole.last; ++step) {
      const Micros inside =
          std::min(whole.last + 1, step->start + step_) - std::max(whole.first, step->start);
      const double more =
          work_of(*step, step_) * static_cast<double>(inside) / static_cast<double>(step_);
      if ((slices.back().work + more / 2) * static_cast<double>(wanted_) >= work &&
          step->start - slices.back().period.first >= shortest &&
          whole.last - step->start >= shortest / 2) {
        slices.back().period.last = step->start - 1;
        slices.push_back({{step->start, whole.last}, block, 1});
      }
      slices.back().work += more;
    }
  }
  return slices;
}

}  // namespace rasmine::predict
