#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "kernels/base/time.hpp"

namespace rasmine::ranking {

// Recency matters on one machine and a long history on another, so each count is kept at four
// half-lives, and the model weighs them.
inline constexpr std::array kHalfLives{kDay, 8 * kDay, 64 * kDay, 512 * kDay};
inline constexpr int kLanes = kHalfLives.size();
inline constexpr int kSlowestLane = kLanes - 1;

// One number for each half-life.
using Faded = float __attribute__((vector_size(kLanes * sizeof(float))));

// Sets what is below `least` to 0. Left to fade on, it would become a slow denormal.
inline Faded flush_to_zero(Faded value, float least = 1e-6F) {
  return value < least ? Faded{} : value;
}

// What remains of 1 after `age`.
inline Faded faded_over(Micros age) {
  double rest = std::exp2(-static_cast<double>(age) / kHalfLives[kSlowestLane]);
  Faded faded{};
  for (int lane = kSlowestLane; lane >= 0 && rest > 1e-6; --lane) {
    faded[lane] = static_cast<float>(rest);
    // Each half-life is an eighth of the next.
    for (int squaring = 0; squaring < 3; ++squaring) rest *= rest;
  }
  return faded;
}

inline float total(Faded value) {
  return (value[0] + value[1]) + (value[2] + value[3]);
}

// In fixed point, so that neither the order of the terms nor their spread over ranks matters.
struct FadedSum {
  static constexpr float kUnit = 1 << 20;
  std::array<std::int64_t, kLanes> units{};

  void add(Faded value) {
    value *= kUnit;
    for (int lane = 0; lane < kLanes; ++lane) units[lane] += static_cast<std::int64_t>(value[lane]);
  }
  void add(const FadedSum& more) {
    for (int lane = 0; lane < kLanes; ++lane) units[lane] += more.units[lane];
  }
  Faded value() const {
    Faded value{};
    for (int lane = 0; lane < kLanes; ++lane) value[lane] = static_cast<float>(units[lane]);
    return value / kUnit;
  }
};

// The moments at which every node is looked at: each Monday 00:00 UTC after the log's first record
// (each midnight for a horizon below a week), and last the time of the list. Those before a moment
// do not depend on how long the log goes on.
class Calendar {
 public:
  // The track record's cutoffs lie in `span`. `now` is after its start.
  Calendar(Period span, Micros now, Micros horizon);

  Micros start() const { return start_; }
  Micros horizon() const { return horizon_; }
  Micros now() const { return times_.back(); }
  std::uint32_t steps() const { return static_cast<std::uint32_t>(times_.size()); }
  Micros time(std::uint32_t step) const { return times_[step]; }
  // What remains at `step` of a count at the step before.
  Faded fading(std::uint32_t step) const { return fadings_[step]; }
  // The first step that knows of what happened at `time`, or steps() if none does.
  std::uint32_t step_after(Micros time) const;
  // The steps before this one have a whole horizon behind them at `time`.
  std::uint32_t settled_steps(Micros time) const { return step_after(time - horizon_); }

  // The steps at which lists are made: the track record's cutoffs, and then the last step.
  const std::vector<std::uint32_t>& cutoffs() const { return cutoffs_; }

 private:
  Micros start_;
  Micros horizon_;
  std::vector<Micros> times_;
  std::vector<Faded> fadings_;
  std::vector<std::uint32_t> cutoffs_;
};

}  // namespace rasmine::ranking
