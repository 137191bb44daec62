#include "kernels/predict/learning/stacked.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/trees/flat_forest.hpp"
#include "kernels/trees/grow.hpp"

namespace rasmine::predict {
namespace {

constexpr std::size_t kTreesPerPart = 16;
constexpr std::size_t kBins = 32;

struct Style {
  std::uint32_t depth = 0;
  double base_share = 0;
};

// Weak and drifting signals want shallow trees, with the base predictors as an anchor. Strong ones
// want deep trees, which the anchor would only blur. Each training set takes what validates best.
constexpr std::array<Style, 2> kStyles = {{{4, 0.5}, {8, 0}}};

// Every node has a vote, so a shallow forest is a deep one cut short.
trees::Forest cut_to_depth(trees::Forest forest, std::uint32_t most) {
  for (trees::Tree& tree : forest.trees) {
    std::vector<std::uint32_t> depth(tree.left.size(), most);
    depth[0] = 0;
    for (std::size_t node = 0; node < depth.size(); ++node) {
      if (depth[node] == most) tree.left[node] = 0;
      const std::uint32_t left = tree.left[node];
      if (left != 0) depth[left] = depth[left + 1] = depth[node] + 1;
    }
  }
  return forest;
}

}  // namespace

double StackedModel::score(double vote, double base) const {
  const double learnt = vote / (vote + oversampling * (1 - vote));
  return (1 - base_share) * learnt + base_share * base;
}

const BaseModel& OutOfFold::judge_of(const Snapshot& snapshot) const {
  const auto block =
      std::ranges::lower_bound(blocks, snapshot.time, {}, &Period::last) - blocks.begin();
  return *halves[1 - block % 2];
}

trees::Forest grow_part(std::size_t part, std::span<const Example> drawn,
                        const trees::Matrix& values) {
  std::vector<std::uint8_t> labels;
  std::vector<std::uint32_t> copies;
  for (const Example& example : drawn) {
    labels.push_back(example.label ? 1 : 0);
    copies.push_back(example.copies[part]);
  }
  const trees::GrowOptions options{.features_per_split = values.columns * 3 / 10,
                                   .max_depth = kStyles.back().depth,
                                   .min_leaf_weight = 30,
                                   .max_draws = 5000};
  return trees::grow_forest({values, labels, kBins, copies}, options,
                            {part * kTreesPerPart, kTreesPerPart});
}

std::vector<HeldOutVotes> vote_on_examples(std::span<const trees::Forest> parts,
                                           std::span<const Example> examples,
                                           std::span<const Snapshot* const> snapshots,
                                           const FeatureSet& features, const OutOfFold& bases) {
  if (examples.empty()) return {};
  const std::vector<trees::FlatForest> flat(parts.begin(), parts.end());
  std::vector<HeldOutVotes> votes;
  votes.reserve(examples.size());
  std::vector<float> row(features.size());
  for (const Example& example : examples) {
    const Snapshot& snapshot = *snapshots[votes.size()];
    features.compute(snapshot, bases.judge_of(snapshot), row);
    votes.push_back({flat[example.part].probabilities(row, kStyles[0].depth),
                     FeatureSet::base_confidence(row)});
  }
  return votes;
}

StackedChoice choose_style(const TrainingFacts& facts, const TrainingPeriods& set,
                           double oversampling, std::span<const SamplePoint> points,
                           std::span<const HeldOutVotes> votes) {
  const Exposure exposure{facts.failures.count(set.periods), total_length(set.periods)};
  const auto cutoffs_for = [&](std::size_t style, std::span<const Micros> windows) {
    const StackedModel model{{}, {}, {}, oversampling, kStyles[style].base_share};
    std::vector<ScoredSnapshot> scored;
    scored.reserve(votes.size());
    for (std::size_t i = 0; i < votes.size(); ++i) {
      scored.push_back({points[i].place, points[i].time, points[i].next_failure, points[i].weight,
                        model.score(votes[i].votes[style], votes[i].base)});
    }
    return choose_cutoffs(scored, windows, exposure, facts.settings);
  };
  const std::array own_window = {facts.settings.horizon.window};
  const std::array own = {cutoffs_for(0, own_window)[0], cutoffs_for(1, own_window)[0]};
  const std::size_t style = own[1].f1() > own[0].f1() ? 1 : 0;

  std::vector<Micros> others = set.windows;
  const auto at = std::ranges::find(others, own_window[0]) - others.begin();
  others.erase(others.begin() + at);
  std::vector<Cutoff> cutoffs = others.empty() ? std::vector<Cutoff>() : cutoffs_for(style, others);
  cutoffs.insert(cutoffs.begin() + at, own[style]);
  return {style, oversampling, std::move(cutoffs)};
}

StackedModel assemble_stacked(FeatureSet features, std::span<trees::Forest> parts,
                              StackedChoice choice) {
  StackedModel model{std::move(features), {}, std::move(choice.cutoffs), choice.oversampling};
  const Style style = kStyles[choice.style];
  for (trees::Forest& part : parts) {
    std::ranges::move(cut_to_depth(std::move(part), style.depth).trees,
                      std::back_inserter(model.forest.trees));
  }
  if (!model.forest.trees.empty()) model.base_share = style.base_share;
  return model;
}

}  // namespace rasmine::predict
