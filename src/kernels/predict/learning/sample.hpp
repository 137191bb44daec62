#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "kernels/predict/facts.hpp"
#include "kernels/predict/history/failures.hpp"
#include "kernels/predict/history/snapshot.hpp"
#include "kernels/predict/learning/features.hpp"

namespace rasmine::predict {

struct SampledSnapshot {
  Snapshot snapshot;
  // How many like it this one stands for.
  double weight = 1;
  RASMINE_FIELDS(snapshot, weight)
};

// Samples periods of a few hours at one place, each with all its snapshots that have a sighting, so
// that warnings can be played over the sample.
//
// Keeps the periods of lowest priority that fit in `capacity` snapshots (priority sampling). The
// priority is a hash, scaled down where a failure is near, so samplers can share a log in any way.
class PeriodSampler {
 public:
  struct Claim {
    double priority = 0;
    std::uint64_t size = 0;
  };

  PeriodSampler(const Failures& failures, Horizon horizon, std::uint64_t capacity,
                std::uint64_t seed)
      : failures_(&failures), horizon_(horizon), capacity_(capacity), seed_(seed) {}

  void add(const Snapshot& snapshot);
  // False if add() would drop a snapshot there and then.
  bool wants(PlaceId place, Micros time) const { return draw(place, time).priority < limit_; }

  // What the other samplers need to know of this one.
  std::vector<Claim> claims() const;

  // From the claims of all: the priority below which periods are kept.
  double limit_for(std::vector<Claim> claims) const;
  // Appends this sampler's part of the sample, in order of place and time.
  void take(double limit, std::vector<SampledSnapshot>& sample);

 private:
  struct Kept {
    double favour = 1;
    std::uint64_t size = 0;
    std::vector<Snapshot> snapshots;
  };

  struct Draw {
    double priority = 1;
    double favour = 1;
  };
  Draw draw(PlaceId place, Micros time) const;

  const Failures* failures_;
  Horizon horizon_;
  std::uint64_t capacity_;
  std::uint64_t seed_;
  std::uint64_t held_ = 0;
  // The lowest priority that was dropped.
  double limit_ = 1;
  std::map<double, Kept> kept_;
};

// Which sampled snapshots the stacked predictor learns from, and how much each counts. This is
// decided from their times and places alone, so the snapshots can stay on the ranks that took them.

// The forest is grown in parts. Each leaves out some of the time, and scores it for the cutoffs.
inline constexpr std::size_t kForestParts = 4;

struct SamplePoint {
  PlaceId place = kMachine;
  Micros time = 0;
  // The first at its place after the lead.
  Micros next_failure = kNever;
  // How many snapshots of the log it stands for.
  double weight = 1;
};

struct Example {
  // Its point's weight, shared among the snapshots of its burst.
  double weight = 1;
  // Its position in order of place and time.
  std::uint32_t order = 0;
  // How often each part of the forest draws it.
  std::array<std::uint16_t, kForestParts> copies{};
  // The part that leaves it out.
  std::uint8_t part = 0;
  bool label = false;
};

struct PlannedExamples {
  // One for each point, or none if there is nothing to learn from.
  std::vector<Example> examples;
  // How much more often than the others those before a failure are drawn.
  double oversampling = 1;
};

// `points` are those of `periods`, in order of place and time.
PlannedExamples plan_examples(const TrainingFacts& facts, const Periods& periods,
                              std::span<const SamplePoint> points);

// How each type's recent count goes with the label. The sums are whole numbers, so that those of
// several ranks add up to the same in any order.
class TypeRelevance {
 public:
  explicit TypeRelevance(const Vocabulary& vocabulary);

  void add(const Example& example, const Snapshot& snapshot);
  std::span<std::int64_t> sums() { return sums_; }
  // Gives features of their own to the most relevant types and categories.
  void choose_own_features(FeatureSet& features) const;

 private:
  const Vocabulary& vocabulary_;
  std::vector<std::int64_t> sums_;
};

}  // namespace rasmine::predict
