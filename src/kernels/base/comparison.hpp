#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/base/random.hpp"

// Whether one score is better than another, by the same rule wherever that is claimed.
namespace rasmine {

// Its low and its high end.
using Interval = std::array<double, 2>;

// The least difference in F1 or S1 that matters.
inline constexpr double kScoreMargin = 0.02;
// Resampling fewer blocks than this says little of how they vary.
inline constexpr std::size_t kFewestBlocksToCompare = 5;

enum class Standing : std::uint8_t { kBetter, kAboutTheSame, kWorse };
constexpr std::array<std::string_view, 3> names_of(Standing /*any*/) {
  return {"better", "about the same", "worse"};
}

// A difference counts if it reaches the margin and its interval leaves out 0.
inline Standing standing_of(double gain, Interval interval, double margin) {
  if (gain >= margin && interval.front() > 0) return Standing::kBetter;
  return gain <= -margin && interval.back() < 0 ? Standing::kWorse : Standing::kAboutTheSame;
}

// The 95% interval of figure(drawn), where `drawn` are the indexes of resampled blocks of time.
// Every call with as many blocks draws the same ones.
Interval bootstrap_interval(std::size_t blocks, const auto& figure) {
  constexpr std::size_t kResamples = 1000;
  constexpr std::uint64_t kSeed = 0xb007;
  std::vector<double> values;
  std::vector<std::size_t> drawn(blocks);
  for (std::size_t resample = 0; resample < kResamples; ++resample) {
    Random random(kSeed, resample);
    for (std::size_t& block : drawn) block = random.below(blocks);
    values.push_back(figure(std::span<const std::size_t>(drawn)));
  }
  std::ranges::sort(values);
  return {values[kResamples / 40], values[kResamples - 1 - kResamples / 40]};
}

}  // namespace rasmine
