#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "kernels/base/random.hpp"
#include "kernels/trees/bin_search.hpp"
#include "kernels/trees/flat_forest.hpp"
#include "kernels/trees/grow.hpp"
#include "kernels/trees/scores.hpp"

namespace rasmine::trees {
namespace {

struct Samples {
  Matrix features{4, {}};
  std::vector<std::uint8_t> labels;
};

// The label follows features 0 and 1, with noise; feature 2 is noise and feature 3 constant.
Samples make_samples(std::uint64_t seed, std::size_t count) {
  Random random(seed);
  Samples samples;
  for (std::size_t i = 0; i < count; ++i) {
    const std::vector<float> row{static_cast<float>(random.below(5)),
                                 static_cast<float>(random.below(300)),
                                 static_cast<float>(random.uniform()), 7};
    samples.features.add_row(row);
    samples.labels.push_back(random.chance(row[0] >= 3 && row[1] < 150 ? 0.9 : 0.05));
  }
  return samples;
}

double impurity_after(const Samples& samples, std::size_t feature, float threshold) {
  double count[2][2] = {};
  for (std::size_t i = 0; i < samples.labels.size(); ++i) {
    ++count[samples.features.row(i)[feature] > threshold][samples.labels[i]];
  }
  double impurity = 0;
  for (const auto& side : count) {
    if (side[0] + side[1] > 0) impurity += 2 * side[0] * side[1] / (side[0] + side[1]);
  }
  return impurity;
}

constexpr GrowOptions kOneTree{.features_per_split = 4, .bootstrap = false};

TEST(Trees, TheRootHasTheLeastImpurityOfAllCuts) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Samples samples = make_samples(seed, 40 + 20 * seed);
    const Tree tree =
        grow_forest({samples.features, samples.labels, kMostBins}, kOneTree, {0, 1}).trees[0];
    double least = INFINITY;
    for (std::size_t i = 0; i < samples.features.values.size(); ++i) {
      least = std::min(least, impurity_after(samples, i % 4, samples.features.values[i]));
    }
    EXPECT_NEAR(impurity_after(samples, tree.feature[0], tree.threshold[0]), least, 1e-9);
  }
}

TEST(Trees, AFullTreeRecallsItsSamples) {
  const Samples samples = make_samples(1, 2000);
  const Forest tree = grow_forest({samples.features, samples.labels, kMostBins}, kOneTree, {0, 1});
  for (std::size_t i = 0; i < samples.labels.size(); ++i) {
    ASSERT_EQ(tree.probability(samples.features.row(i)), samples.labels[i]);
  }
}

TEST(Trees, BinsAreThoseOfABinarySearch) {
  for (std::size_t size = 1; size < 100; ++size) {
    Random random(size);
    std::vector<float> tops(size);
    std::iota(tops.begin(), tops.end(), 0);
    const std::size_t count = random.below(100);
    std::vector<float> values(count + kBinSearchPadding);
    for (float& value : values) value = static_cast<float>(random.below(2 * size + 4)) / 2 - 1;
    std::vector<Bin> bins(values.size());
    find_bins(tops, values.data(), count, bins.data());
    for (std::size_t i = 0; i < count; ++i) {
      ASSERT_EQ(bins[i], std::lower_bound(tops.begin(), tops.end() - 1, values[i]) - tops.begin());
    }
  }
}

TEST(Trees, AFlatForestVotesAsTheForestAndAsOneGrownShallower) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Samples samples = make_samples(seed, 500);
    const TrainingSet set(samples.features, samples.labels);
    const TreeRange trees{0, 1 + 2 * seed};
    const Forest deep = grow_forest(set, {.max_depth = 8}, trees);
    const Forest shallow = grow_forest(set, {.max_depth = 3}, trees);
    const FlatForest flat(deep);
    const Matrix queries = make_samples(seed + 100, 200).features;
    for (std::size_t i = 0; i < queries.rows(); ++i) {
      ASSERT_EQ(
          flat.probabilities(queries.row(i), 3),
          (std::array{shallow.probability(queries.row(i)), deep.probability(queries.row(i))}));
    }
  }
}

TEST(Trees, AWeightIsThatManyCopies) {
  const Samples samples = make_samples(2, 200);
  Samples copied;
  std::vector<std::uint32_t> weights;
  for (std::size_t i = 0; i < samples.labels.size(); ++i) {
    weights.push_back(1 + i % 3);
    for (std::uint32_t copy = 0; copy < weights.back(); ++copy) {
      copied.features.add_row(samples.features.row(i));
      copied.labels.push_back(samples.labels[i]);
    }
  }
  EXPECT_EQ(grow_forest({samples.features, samples.labels, kMostBins, weights}, {}, {0, 5}),
            grow_forest({copied.features, copied.labels, kMostBins}, {}, {0, 5}));
}

TEST(Trees, AreTheSameWhetherOrNotAlikeSamplesShareARow) {
  const Samples samples = make_samples(6, 3000);
  std::vector<BinnedFeature> features;
  for (std::size_t feature = 0; feature < samples.features.columns; ++feature) {
    std::vector<float> values;
    for (std::size_t i = 0; i < samples.labels.size(); ++i) {
      values.push_back(samples.features.row(i)[feature]);
    }
    features.push_back(bin_feature(std::move(values), 8));
  }
  const TrainingSet apart(std::move(features), samples.labels);
  const TrainingSet shared(samples.features, samples.labels, 8);
  ASSERT_LT(shared.rows(), apart.rows());
  EXPECT_EQ(grow_forest(apart, {}, {0, 5}), grow_forest(shared, {}, {0, 5}));
}

TEST(Trees, VotingInPartsEqualsTheWholeForest) {
  const Samples samples = make_samples(3, 3000);
  const Matrix queries = make_samples(4, 50).features;
  for (const std::size_t bins : {2, 16, 200, 65536}) {
    const TrainingSet set(samples.features, samples.labels, bins);
    const GrowOptions options{.min_leaf_weight = 3, .oversample = bins > 16, .seed = bins};
    const Forest forest = grow_forest(set, options, {0, 12});
    std::vector<std::uint64_t> votes(queries.rows());
    add_votes(set, options, {5, 7}, queries, votes);
    add_votes(set, options, {0, 5}, queries, votes);
    for (std::size_t i = 0; i < votes.size(); ++i) {
      ASSERT_EQ(mean_vote(votes[i], 12), forest.probability(queries.row(i)));
    }
  }
}

TEST(Trees, OversamplingBalancesTheRoot) {
  const Samples samples = make_samples(5, 500);
  for (const bool bootstrap : {false, true}) {
    const Forest forest = grow_forest({samples.features, samples.labels},
                                      {.bootstrap = bootstrap, .oversample = true}, {0, 1});
    EXPECT_NEAR(forest.trees[0].vote[0], kFullVote / 2.0, 1);
  }
}

TEST(Trees, ImportanceAndExplanationsNameTheCauses) {
  const Samples samples = make_samples(6, 4000);
  const Forest forest =
      grow_forest({samples.features, samples.labels}, {.min_leaf_weight = 30}, {0, 30});
  const std::vector<double> importance = forest.importance();
  EXPECT_GT(importance[0] + importance[1], 0.9);
  EXPECT_EQ(importance[3], 0);
  const std::vector<float> risky{4, 10, 0.5, 7};
  const auto [base, parts] = forest.explain(risky);
  EXPECT_NEAR(std::accumulate(parts.begin(), parts.end(), base), forest.probability(risky), 1e-9);
  EXPECT_GT(std::min(parts[0], parts[1]), 0.2);
}

TEST(Trees, NoCutGoesAgainstItsFeaturesDirection) {
  const Samples samples = make_samples(9, 1000);
  const std::vector<std::int8_t> directions{1, -1, 1, 0};
  const Forest forest =
      grow_forest({samples.features, samples.labels}, {.directions = directions}, {0, 5});
  EXPECT_GT(forest.probability(std::vector<float>{4, 10, 0.5, 7}), 0.5);
  for (const Tree& tree : forest.trees) {
    for (std::size_t node = 0; node < tree.left.size(); ++node) {
      const std::uint32_t left = tree.left[node];
      if (left == 0) continue;
      ASSERT_GE(directions[tree.feature[node]] * (tree.vote[left + 1] - tree.vote[left]), 0);
    }
  }
}

TEST(Trees, NoSamplesGiveOneLeaf) {
  const Forest forest = grow_forest({Matrix{2, {}}, {}}, {}, {0, 2});
  EXPECT_EQ(forest.probability(std::vector<float>{1, 2}), 0);
}

TEST(Trees, ALoopOrAnUnknownFeatureIsInvalid) {
  const Samples samples = make_samples(7, 200);
  Forest forest = grow_forest({samples.features, samples.labels}, {}, {0, 1});
  EXPECT_TRUE(forest.is_valid(4));
  EXPECT_FALSE(forest.is_valid(1));
  forest.trees[0].left[1] = 1;
  EXPECT_FALSE(forest.is_valid(4));
}

TEST(Scores, AucCountsOrderedPairs) {
  Random random(8);
  std::vector<ScoreCount> counts;
  std::vector<double> scores;
  std::vector<std::uint8_t> labels;
  for (int i = 0; i < 200; ++i) {
    scores.push_back(random.below(10) / 10.0);
    labels.push_back(random.chance(scores.back()));
    counts.push_back({scores.back(), labels.back() == 0, labels.back() != 0});
  }
  double pairs = 0;
  double ordered = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    for (std::size_t j = 0; j < scores.size(); ++j) {
      if (labels[i] <= labels[j]) continue;
      ++pairs;
      ordered += scores[i] == scores[j] ? 0.5 : scores[i] > scores[j];
    }
  }
  EXPECT_NEAR(area_under_roc(merge_counts(counts)), ordered / pairs, 1e-12);
  EXPECT_TRUE(std::isnan(area_under_roc({{0.5, 3, 0}})));
}

TEST(Scores, AveragePrecisionWeighsByRecall) {
  EXPECT_DOUBLE_EQ(average_precision({{0.8, 0, 1}, {0.4, 1, 0}, {0.35, 0, 1}, {0.1, 1, 0}}),
                   5 / 6.0);
}

TEST(Scores, CalibrationUndoesOversampling) {
  ScoreTally tally;
  for (std::uint64_t tenths = 9; tenths > 0; --tenths) {
    tally.push_back({tenths / 10.0, 10'000 * (10 - tenths), 1000 * tenths});
  }
  EXPECT_NEAR(fit_calibration(tally).apply(0.5), 1 / 11.0, 0.002);
  EXPECT_EQ(fit_calibration({}), Calibration{});
}

TEST(Scores, CalibrationNeverReversesTheOrder) {
  const Calibration line = fit_calibration({{0.9, 990, 10}, {0.1, 810, 190}});
  EXPECT_GT(line.apply(0.9), line.apply(0.1));
  EXPECT_NEAR(line.apply(0.5), 0.1, 0.01);
}

}  // namespace
}  // namespace rasmine::trees
