#pragma once

#include <cstdint>
#include <span>

#include "kernels/trees/forest.hpp"
#include "kernels/trees/matrix.hpp"
#include "kernels/trees/training_set.hpp"

namespace rasmine::trees {

// The defaults are those of scikit-learn's random forest.
struct GrowOptions {
  // Features tried at a node; 0 is the square root of their number. SIZE_MAX is all.
  std::size_t features_per_split = 0;
  std::uint32_t max_depth = 250;
  std::uint32_t min_leaf_weight = 1;
  // Each tree draws its samples with replacement, at most `max_draws` of them.
  bool bootstrap = true;
  std::uint32_t max_draws = 1U << 30;
  // Oversamples label 1 until it weighs as much as label 0.
  bool oversample = false;
  std::uint64_t seed = 0;
  // Empty, or one for each feature. With 1, a cut must leave at least as great a share of label 1
  // above it as below; with -1, at most as great; 0 allows any cut.
  std::span<const std::int8_t> directions{};
};

// The trees numbered first, first + 1, ... A tree depends on the set, the options and its number
// alone, so ranks can share a forest out in any way.
struct TreeRange {
  std::size_t first = 0;
  std::size_t count = 0;
};

// Grows trees that split on the greatest decrease in Gini impurity.
Forest grow_forest(const TrainingSet& set, const GrowOptions& options, TreeRange trees);

// Adds to `votes` what the trees of grow_forest would vote for each query, exactly, but grows only
// the branches that a query reaches. This is the fast way to score a forest that is not kept.
void add_votes(const TrainingSet& set, const GrowOptions& options, TreeRange trees,
               const Matrix& queries, std::span<std::uint64_t> votes);

}  // namespace rasmine::trees
