#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "kernels/base/fields.hpp"
#include "kernels/predict/history/snapshot.hpp"
#include "kernels/predict/scoring/scores.hpp"
#include "kernels/predict/vocabulary.hpp"

namespace rasmine::predict {

// How often one kind of failure is followed by another failure.
struct Recurrence {
  FollowCounts evidence;
  // Clearly more often than chance, so it raises a warning.
  bool warns = false;
  RASMINE_FIELDS(evidence, warns)
};

struct Statistical {
  // A fatal type with too few samples is left out, and its category speaks for it.
  std::map<std::uint32_t, Recurrence> by_type;
  std::map<std::uint32_t, Recurrence> by_category;
  FollowCounts overall;

  struct Match {
    const RecentType* failure = nullptr;
    const Recurrence* recurrence = nullptr;

    double confidence() const {
      return recurrence == nullptr ? 0 : recurrence->evidence.confidence();
    }
  };

  struct Matches {
    // The most confident of the recent fatal types that warn, and of those that just opened.
    Match best;
    Match best_sighted;
  };
  Matches match(const Snapshot& snapshot) const;
  RASMINE_FIELDS(by_type, by_category, overall)
};

// `evidence` is by type.
Statistical learn_statistical(std::span<const FollowCounts> evidence, const Vocabulary& vocabulary,
                              double chance);

// The distribution of times between failures. A shape below 1 means that failures cluster.
struct Weibull {
  double shape = 1;
  // Zero if there were no gaps to fit.
  double scale_seconds = 0;

  // The chance of a failure between `from` and `to` seconds after the last, given none before.
  double hazard(double from, double to) const;

  RASMINE_FIELDS(shape, scale_seconds)
};

// By maximum likelihood.
Weibull fit_weibull(std::span<const Micros> gaps);

}  // namespace rasmine::predict
