#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/predict/history/places.hpp"
#include "kernels/predict/settings.hpp"
#include "kernels/trees/scores.hpp"

namespace rasmine::predict {

// Samples of neighbouring scores, pooled.
struct ScorePool {
  double mean_score = 0;
  double samples = 0;
  double positives = 0;

  double rate() const { return positives / samples; }
};

// Isotonic regression: pools the counts, which are in rising order of score, until the rates rise
// too. A pool stands apart from the next only if it would have `least_positives` at their joint
// rate.
std::vector<ScorePool> pool_until_rising(std::span<const trees::ScoreCount> counts,
                                         double least_positives);

// How a score becomes a warning at one horizon.
struct Cutoff {
  trees::Calibration calibration;
  // On the score; above 1 if no threshold met the user's limits.
  double threshold = 2;
  // Estimated from training data that the trees had not seen.
  double precision = 0;
  double recall = 0;
  double warnings_per_day = 0;
  // For below the threshold: rising scores, and the probability at each. Format 1 has none.
  std::vector<double> scores{};
  std::vector<double> probabilities{};

  double probability(double score) const;
  bool is_valid() const;
  double f1() const { return precision > 0 ? 2 * precision * recall / (precision + recall) : 0; }

  RASMINE_FIELDS(calibration, threshold, precision, recall, warnings_per_day, scores, probabilities)
};

struct ScoredSnapshot {
  PlaceId place = kMachine;
  Micros time = 0;
  // The first failure there after the lead.
  Micros next_failure = kNever;
  double weight = 1;
  double score = 0;
};

struct Exposure {
  std::uint64_t failures = 0;
  Micros duration = 0;
};

// Plays warnings over the snapshots, which are in order of place and time, at a range of
// thresholds. Takes for each window the best F1 among those within the settings' limits.
std::vector<Cutoff> choose_cutoffs(std::span<const ScoredSnapshot> snapshots,
                                   std::span<const Micros> windows, Exposure exposure,
                                   const Settings& settings);

}  // namespace rasmine::predict
