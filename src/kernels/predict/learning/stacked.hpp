#pragma once

#include <array>
#include <span>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/predict/facts.hpp"
#include "kernels/predict/learning/cutoff.hpp"
#include "kernels/predict/learning/features.hpp"
#include "kernels/predict/learning/sample.hpp"
#include "kernels/trees/forest.hpp"
#include "kernels/trees/matrix.hpp"

namespace rasmine::predict {

struct StackedModel {
  FeatureSet features;
  // Empty if there was nothing to learn from.
  trees::Forest forest;
  // By the training set's windows.
  std::vector<Cutoff> cutoffs;
  // How much more often the trees drew snapshots before a failure than others.
  double oversampling = 1;
  // The base predictors' share of the score. The forest has the rest.
  double base_share = 0;

  // From the mean vote of some of the trees, and FeatureSet::base_confidence.
  double score(double vote, double base) const;
};

// The steps of training follow, each on the rank that has its input.

// Base predictors learnt from the even and from the odd blocks of a training set. Each judges the
// samples of the other's blocks, so the trees see what they say of data that is new to them.
struct OutOfFold {
  std::vector<Period> blocks;
  std::array<const BaseModel*, 2> halves;

  const BaseModel& judge_of(const Snapshot& snapshot) const;
};

// Grows one part from the examples that it draws, in their order, with a row of `values` each.
trees::Forest grow_part(std::size_t part, std::span<const Example> drawn,
                        const trees::Matrix& values);

// What the trees that did not see an example say of it.
struct HeldOutVotes {
  // By style.
  std::array<double, 2> votes{};
  double base = 0;
};
// `snapshots` is by example.
std::vector<HeldOutVotes> vote_on_examples(std::span<const trees::Forest> parts,
                                           std::span<const Example> examples,
                                           std::span<const Snapshot* const> snapshots,
                                           const FeatureSet& features, const OutOfFold& bases);

// The style that validates best, and what goes with it.
struct StackedChoice {
  std::size_t style = 0;
  double oversampling = 1;
  std::vector<Cutoff> cutoffs;
  RASMINE_FIELDS(style, oversampling, cutoffs)
};
// `votes` is by point. The trees have learnt the settings' own horizon, and each window of the set
// gets its calibration and threshold.
StackedChoice choose_style(const TrainingFacts& facts, const TrainingPeriods& set,
                           double oversampling, std::span<const SamplePoint> points,
                           std::span<const HeldOutVotes> votes);

// Takes the trees over.
StackedModel assemble_stacked(FeatureSet features, std::span<trees::Forest> parts,
                              StackedChoice choice);

}  // namespace rasmine::predict
