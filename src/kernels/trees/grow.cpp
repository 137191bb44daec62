#include "kernels/trees/grow.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/base/random.hpp"
#include "kernels/trees/split_finder.hpp"

namespace rasmine::trees {
namespace {

using Indices = std::span<std::uint32_t>;

// A node's seed comes from its path, so a branch is the same whether or not others are grown.
struct GrowingNode {
  Indices rows;
  Weight weight = 0;
  std::uint64_t seed = 0;
  std::uint32_t depth = 0;
  std::uint64_t constant_features = 0;  // among the first 64
};

struct Children {
  GrowingNode left;
  GrowingNode right;
};

std::uint16_t vote_of(Weight weight) {
  const std::uint64_t total = std::max(total_of(weight), 1U);
  return (std::uint64_t{positives_of(weight)} * kFullVote + total / 2) / total;
}

class Grower {
 public:
  Grower(const TrainingSet& set, const GrowOptions& options)
      : set_(set),
        options_(options),
        finder_(set, options.min_leaf_weight),
        weights_(set.rows()),
        rows_(set.rows()),
        order_(set.features().size()),
        swaps_(order_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    if (options_.features_per_split == 0) {
      options_.features_per_split = static_cast<std::size_t>(std::sqrt(order_.size()));
    }
    options_.features_per_split = std::min(options_.features_per_split, order_.size());
  }

  Tree grow(std::size_t number) {
    Tree tree;
    tree.gini_decrease.resize(order_.size());
    add_nodes(tree, 1);
    grow_branch(draw_root(number), 0, tree);
    return tree;
  }

  void vote(std::size_t number, const Matrix& queries, Indices asking, std::uint64_t* votes) {
    vote_in_branch(draw_root(number), queries, asking, votes);
  }

 private:
  void draw(bool label, std::uint64_t count, Random& random) {
    const std::vector<std::uint32_t>& rows = set_.rows_with(label);
    const std::uint64_t size = rows.size();
    const Weight sample = label ? kPositiveSample : kNegativeSample;
    for (; count >= 2; count -= 2) {
      const std::uint64_t bits = random.next();
      weights_[rows[(bits >> 32) * size >> 32]] += sample;
      weights_[rows[(bits & 0xffffffff) * size >> 32]] += sample;
    }
    if (count == 1) weights_[rows[random.below(size)]] += sample;
  }

  void draw_weights(Random& random) {
    std::fill(weights_.begin(), weights_.end(), 0);
    const std::uint64_t zeros = set_.rows_with(false).size();
    const std::uint64_t ones = set_.rows_with(true).size();
    const std::uint64_t copies = options_.oversample && ones > 0 && ones < zeros ? zeros - ones : 0;
    if (!options_.bootstrap) {
      for (const std::uint32_t row : set_.rows_with(false)) weights_[row] += kNegativeSample;
      for (const std::uint32_t row : set_.rows_with(true)) weights_[row] += kPositiveSample;
      draw(true, copies, random);
    } else if (const std::uint64_t all = zeros + ones + copies; all > 0) {
      const std::uint64_t draws = std::min<std::uint64_t>(all, options_.max_draws);
      draw(false, draws * zeros / all, random);
      draw(true, draws - draws * zeros / all, random);
    }
  }

  GrowingNode draw_root(std::size_t number) {
    Random random(options_.seed, number);
    draw_weights(random);
    std::size_t drawn = 0;
    Weight weight = 0;
    for (std::uint32_t row = 0; row < weights_.size(); ++row) {
      rows_[drawn] = row;
      drawn += weights_[row] != 0;
      weight += weights_[row];
    }
    return {Indices(rows_).first(drawn), weight, random.next()};
  }

  bool may_split(Weight weight, std::uint32_t depth) const {
    return positives_of(weight) != 0 && positives_of(weight) != total_of(weight) &&
           total_of(weight) / 2 >= options_.min_leaf_weight && depth < options_.max_depth;
  }

  // Goes past the quota until a feature varies, and some way further if directions barred all cuts.
  bool tries_another(std::size_t tried, bool any_varies, const Split& best) const {
    const bool barred = !options_.directions.empty() && !best.found();
    return tried < order_.size() &&
           (!any_varies || tried < options_.features_per_split * (barred ? 3 : 1));
  }

  // Tries features in a random order.
  Split best_split(GrowingNode& node) {
    Split best;
    if (!may_split(node.weight, node.depth) || node.rows.size() < 2) return best;
    Random random(node.seed);
    bool any_varies = false;
    std::size_t tried = 0;
    const auto bit_of = [](std::uint32_t feature) {
      return feature < 64 ? std::uint64_t{1} << feature : 0;
    };
    const auto direction_of = [&](std::uint32_t feature) {
      return options_.directions.empty() ? 0 : options_.directions[feature];
    };
    const auto note = [&](std::uint32_t feature, bool varies) {
      any_varies |= varies;
      if (!varies) node.constant_features |= bit_of(feature);
    };
    // Within the quota no choice depends on a result, so features can wait to be filled together.
    SplitFinder::Features waiting{};
    std::size_t count = 0;
    const auto try_waiting = [&] {
      const bool together = count == waiting.size();
      if (together) finder_.fill_several(waiting, node.rows, weights_.data());
      for (std::size_t i = 0; i < count; ++i) {
        const int direction = direction_of(waiting[i]);
        note(waiting[i], together ? finder_.improve_filled(waiting, i, direction, node.weight, best)
                                  : finder_.improve(waiting[i], direction, node.rows,
                                                    weights_.data(), node.weight, best));
      }
      count = 0;
    };
    const std::size_t may_wait = finder_.suits_several(node.rows) ? options_.features_per_split : 0;
    while (tries_another(tried, any_varies, best)) {
      swaps_[tried] = tried + random.below(order_.size() - tried);
      std::swap(order_[tried], order_[swaps_[tried]]);
      const std::uint32_t feature = order_[tried++];
      if ((node.constant_features & bit_of(feature)) == 0) waiting[count++] = feature;
      if (count == waiting.size() || tried >= may_wait) try_waiting();
    }
    while (tried-- > 0) std::swap(order_[tried], order_[swaps_[tried]]);
    return best;
  }

  // Halfway between the sides, yet always below the right one.
  float threshold_of(const Split& split) const {
    const BinnedFeature& feature = set_.features()[split.feature];
    const float below = feature.highest[split.last_left_bin];
    const float above = feature.lowest[split.first_right_bin];
    const float middle = below / 2 + above / 2;
    return middle < above ? middle : below;
  }

  // Moves the indices that pass to the front, without a branch, and counts them.
  template <class Test>
  static std::size_t move_to_front(Indices indices, Test passes) {
    std::size_t count = 0;
    for (std::uint32_t& place : indices) {
      const std::uint32_t index = place;
      place = indices[count];
      indices[count] = index;
      count += passes(index);
    }
    return count;
  }

  Children divide(const GrowingNode& node, const Split& split) const {
    const Bin* bins = set_.features()[split.feature].bin_of_row.data();
    const std::uint32_t last = split.last_left_bin;
    const std::size_t lefts =
        move_to_front(node.rows, [=](std::uint32_t row) { return bins[row] <= last; });
    return {{node.rows.first(lefts), split.left, mix_bits(node.seed + 1), node.depth + 1,
             node.constant_features},
            {node.rows.subspan(lefts), node.weight - split.left, mix_bits(node.seed + 2),
             node.depth + 1, node.constant_features}};
  }

  static std::uint32_t add_nodes(Tree& tree, std::size_t count) {
    const std::size_t first = tree.left.size();
    tree.left.resize(first + count);
    tree.feature.resize(first + count);
    tree.threshold.resize(first + count);
    tree.vote.resize(first + count);
    return first;
  }

  void grow_branch(GrowingNode node, std::uint32_t index, Tree& tree) {
    tree.vote[index] = vote_of(node.weight);
    const Split split = best_split(node);
    if (!split.found()) return;
    const double ones = positives_of(node.weight);
    tree.gini_decrease[split.feature] +=
        std::max(0.0, 2 * (split.purity - ones * ones / total_of(node.weight)));
    const std::uint32_t left = add_nodes(tree, 2);
    tree.left[index] = left;
    tree.feature[index] = split.feature;
    tree.threshold[index] = threshold_of(split);
    const Children children = divide(node, split);
    grow_branch(children.left, left, tree);
    grow_branch(children.right, left + 1, tree);
  }

  void vote_in_branch(GrowingNode node, const Matrix& queries, Indices asking,
                      std::uint64_t* votes) {
    if (asking.empty()) return;
    const Split split = best_split(node);
    if (!split.found()) {
      const std::uint16_t vote = vote_of(node.weight);
      for (const std::uint32_t query : asking) votes[query] += vote;
      return;
    }
    const float threshold = threshold_of(split);
    const std::size_t lefts = move_to_front(asking, [&](std::uint32_t query) {
      return queries.row(query)[split.feature] <= threshold;
    });
    const Children children = divide(node, split);
    vote_in_branch(children.left, queries, asking.first(lefts), votes);
    vote_in_branch(children.right, queries, asking.subspan(lefts), votes);
  }

  const TrainingSet& set_;
  GrowOptions options_;
  SplitFinder finder_;
  std::vector<Weight> weights_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> order_;  // of the features; the identity between nodes
  std::vector<std::uint32_t> swaps_;
};

}  // namespace

Forest grow_forest(const TrainingSet& set, const GrowOptions& options, TreeRange trees) {
  Grower grower(set, options);
  Forest forest;
  for (std::size_t i = 0; i < trees.count; ++i)
    forest.trees.push_back(grower.grow(trees.first + i));
  return forest;
}

void add_votes(const TrainingSet& set, const GrowOptions& options, TreeRange trees,
               const Matrix& queries, std::span<std::uint64_t> votes) {
  Grower grower(set, options);
  std::vector<std::uint32_t> asking(queries.rows());
  std::iota(asking.begin(), asking.end(), 0);
  for (std::size_t i = 0; i < trees.count; ++i) {
    grower.vote(trees.first + i, queries, asking, votes.data());
  }
}

}  // namespace rasmine::trees
