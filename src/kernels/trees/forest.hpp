#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/base/fields.hpp"

namespace rasmine::trees {

// A tree's vote is its leaf's share of label 1, out of kFullVote. Votes are integers so that
// their sum does not depend on which rank grew which tree.
inline constexpr std::uint32_t kFullVote = 65535;

inline double mean_vote(std::uint64_t votes, std::size_t trees) {
  return static_cast<double>(votes) / (static_cast<double>(trees) * kFullVote);
}

// Nodes as columns; node 0 is the root. A sample goes to node `left` if its feature is at most
// the threshold, and to `left` + 1 otherwise. A leaf has `left` 0.
struct Tree {
  std::vector<std::uint32_t> left;
  std::vector<std::uint16_t> feature;
  std::vector<float> threshold;
  std::vector<std::uint16_t> vote;
  std::vector<double> gini_decrease;  // by feature

  std::uint32_t child(std::uint32_t node, std::span<const float> sample) const {
    return left[node] + (sample[feature[node]] > threshold[node] ? 1 : 0);
  }

  bool operator==(const Tree&) const = default;

  RASMINE_FIELDS(left, feature, threshold, vote, gini_decrease)
};

// probability = base + the sum of the contributions.
struct Attribution {
  double base = 0;
  std::vector<double> contributions;  // by feature
};

struct Forest {
  std::vector<Tree> trees;

  // The mean vote of the trees, in [0, 1].
  double probability(std::span<const float> sample) const;

  // Credits each step from a node to its child to the feature that the node tests.
  Attribution explain(std::span<const float> sample) const;

  // Each feature's share of the decrease in Gini impurity, averaged over trees.
  std::vector<double> importance() const;

  // Whether a forest read from a file is safe to apply to samples of this many features.
  bool is_valid(std::size_t features) const;

  bool operator==(const Forest&) const = default;

  RASMINE_FIELDS(trees)
};

}  // namespace rasmine::trees
