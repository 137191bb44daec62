#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "kernels/ranking/node_state.hpp"

namespace rasmine::ranking {

// About this many of a step's failing nodes are learnt from, at most.
inline constexpr std::uint64_t kMostExamplesInStep = 256;

// A node at a step after which it failed.
struct FailureCase {
  std::uint64_t node_hash = 0;
  // It did fail by itself, as far as cutoffs up to this one know.
  Micros own_until = kNever;
  std::uint32_t step = 0;
  // Its rows of HazardSample::features.
  std::uint32_t features = 0;
  std::uint64_t first_feature = 0;
};

// All that the model is learnt from. Its hazard is a sum, so the nodes that did not fail enter the
// likelihood only through the totals of their features.
struct HazardSample {
  std::vector<FailureCase> examples;
  std::vector<Feature> features;
  // For each covariate and step, the total over all known nodes. Empty for a covariate with none.
  std::vector<std::vector<FadedSum>> totals;

  // The examples and their features are in one order until then. Puts the examples in order of
  // step, and in one order whichever rank found them.
  void sort_examples();
  // For each covariate, whether an example has it. No other can be in a model.
  std::vector<bool> covariates_of_examples() const;
};

class ExampleCollector {
 public:
  explicit ExampleCollector(const MachineSurvey& machine);

  void add(const History& history);
  HazardSample take() { return std::move(sample_); }

 private:
  const MachineSurvey& machine_;
  NodeState state_;
  HazardSample sample_;
  std::vector<FailureCase> chosen_;
};

// With fewer failing nodes to learn from, there is no model.
inline constexpr std::size_t kFewestExamples = 20;

// A node's hazard is the sum of its features times their weights, none of which is negative. So
// each piece of evidence has a share of the risk, which is what the reasons tell.
struct Term {
  Faded weights{};
  std::uint32_t covariate = 0;
};
// Empty if there was too little to learn from. It has 19 terms at most.
using HazardModel = std::vector<Term>;

// Of an own outage within the horizon.
inline double probability_of(double hazard) {
  return -std::expm1(-hazard);
}

// Learns from what was known at `step`. The examples are sorted, and the totals are the machine's.
HazardModel fit_hazard(const MachineSurvey& machine, const HazardSample& sample,
                       std::uint32_t step);

}  // namespace rasmine::ranking
