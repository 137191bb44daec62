#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/base/comparison.hpp"
#include "kernels/base/fields.hpp"

namespace rasmine::predict {

inline double share(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// How often something was seen, and how often a failure then fell in the cover.
struct FollowCounts {
  std::uint64_t seen = 0;
  std::uint64_t followed = 0;

  double confidence() const { return share(followed, seen); }

  // Whether the confidence is above `reference` by more than luck would give the best of
  // `candidates` tries.
  bool beats(double reference, std::size_t candidates) const {
    const double tries = static_cast<double>(std::max<std::size_t>(candidates, 1));
    const double deviations = std::max(2.0, std::sqrt(2 * std::log(tries)));
    const double expected = static_cast<double>(seen) * reference;
    return static_cast<double>(followed) - expected >
           deviations * std::sqrt(expected * (1 - reference));
  }

  FollowCounts& operator+=(const FollowCounts& other) {
    seen += other.seen;
    followed += other.followed;
    return *this;
  }

  bool operator==(const FollowCounts&) const = default;
  RASMINE_FIELDS(seen, followed)
};

struct Score {
  std::uint64_t warnings = 0;
  std::uint64_t true_warnings = 0;
  std::uint64_t failures = 0;

  double precision() const { return share(true_warnings, warnings); }
  double recall() const { return share(true_warnings, failures); }
  double f1() const { return share(2 * true_warnings, warnings + failures); }

  Score& operator+=(const Score& other) {
    warnings += other.warnings;
    true_warnings += other.true_warnings;
    failures += other.failures;
    return *this;
  }

  bool operator==(const Score&) const = default;

  RASMINE_FIELDS(warnings, true_warnings, failures)
};

struct ScoreIntervals {
  Interval precision;
  Interval recall;
  Interval f1;
  RASMINE_FIELDS(precision, recall, f1)
};

// 95% intervals from resampling blocks of time, which keeps a cluster of failures together.
ScoreIntervals bootstrap(std::span<const Score> blocks);

// The same for the first's scores less the second's, both on the same resampled blocks.
ScoreIntervals bootstrap_difference(std::span<const Score> first, std::span<const Score> second);

}  // namespace rasmine::predict
