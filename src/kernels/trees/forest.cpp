#include "kernels/trees/forest.hpp"

#include <algorithm>
#include <numeric>

namespace rasmine::trees {
namespace {

bool is_valid_tree(const Tree& tree, std::size_t features) {
  const std::size_t nodes = tree.left.size();
  if (nodes == 0 || tree.feature.size() != nodes || tree.threshold.size() != nodes ||
      tree.vote.size() != nodes || tree.gini_decrease.size() != features) {
    return false;
  }
  for (std::size_t node = 0; node < nodes; ++node) {
    const std::size_t left = tree.left[node];
    if (left != 0 && (left <= node || left + 1 >= nodes || tree.feature[node] >= features)) {
      return false;
    }
  }
  return true;
}

void add_shares(const std::vector<double>& parts, std::vector<double>& sums) {
  const double total = std::accumulate(parts.begin(), parts.end(), 0.0);
  sums.resize(parts.size());
  for (std::size_t i = 0; total > 0 && i < parts.size(); ++i) sums[i] += parts[i] / total;
}

}  // namespace

double Forest::probability(std::span<const float> sample) const {
  std::uint64_t votes = 0;
  for (const Tree& tree : trees) {
    std::uint32_t node = 0;
    while (tree.left[node] != 0) node = tree.child(node, sample);
    votes += tree.vote[node];
  }
  return trees.empty() ? 0 : mean_vote(votes, trees.size());
}

Attribution Forest::explain(std::span<const float> sample) const {
  Attribution explanation{0, std::vector<double>(sample.size())};
  const double unit = mean_vote(1, trees.size());
  for (const Tree& tree : trees) {
    explanation.base += unit * tree.vote[0];
    for (std::uint32_t node = 0; tree.left[node] != 0;) {
      const std::uint32_t child = tree.child(node, sample);
      explanation.contributions[tree.feature[node]] += unit * (tree.vote[child] - tree.vote[node]);
      node = child;
    }
  }
  return explanation;
}

std::vector<double> Forest::importance() const {
  std::vector<double> sums;
  for (const Tree& tree : trees) add_shares(tree.gini_decrease, sums);
  std::vector<double> shares;
  add_shares(sums, shares);
  return shares;
}

bool Forest::is_valid(std::size_t features) const {
  return std::all_of(trees.begin(), trees.end(),
                     [&](const Tree& tree) { return is_valid_tree(tree, features); });
}

}  // namespace rasmine::trees
