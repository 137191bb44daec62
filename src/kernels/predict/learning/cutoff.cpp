#include "kernels/predict/learning/cutoff.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "kernels/predict/warning/open_warnings.hpp"

namespace rasmine::predict {
namespace {

constexpr std::size_t kThresholds = 48;
constexpr std::size_t kMostScoresSorted = 8192;
constexpr std::size_t kSmoothing = 2;
// A higher threshold must gain this much F1, since it fails worse when the machine changes.
constexpr double kLeastGain = 0.003;
// Scores are binned, and weights made whole, for the calibration.
constexpr std::size_t kScoreBins = 256;
constexpr double kCountsPerWeight = 4;
constexpr double kPriorWarnings = 10;
// With fewer true warnings, the rate of a range of scores is mostly luck.
constexpr double kFewestTrueInPool = 5;

struct Play {
  double threshold = 0;
  double warnings = 0;
  double true_warnings = 0;
  double f1 = 0;
};

// The weight of warnings by the bin of their score.
using ByScore = std::array<double, kScoreBins + 1>;

std::size_t bin_of(double score) {
  return std::lround(std::sqrt(score) * kScoreBins);
}
double score_of(std::size_t bin) {
  return static_cast<double>(bin * bin) / (kScoreBins * kScoreBins);
}

// Shifts the line until the warnings of the chosen play are, on average, as sure as they were
// right.
trees::Calibration centred(trees::Calibration line, const Play& play, const ByScore& by_score) {
  const auto mean_confidence = [&] {
    double sum = 0;
    for (std::size_t bin = 0; bin <= kScoreBins; ++bin) {
      if (by_score[bin] > 0) sum += by_score[bin] * line.apply(score_of(bin));
    }
    return sum / play.warnings;
  };
  const double wanted =
      (play.true_warnings + kPriorWarnings * mean_confidence()) / (play.warnings + kPriorWarnings);
  for (int halvings = 0; halvings < 14; ++halvings) {
    line.intercept += std::ldexp(mean_confidence() < wanted ? 2.0 : -2.0, -halvings);
  }
  return line;
}

// From low to high, and closer together at the top, where few snapshots pass.
std::vector<double> thresholds_for(std::span<const ScoredSnapshot> snapshots) {
  std::vector<double> scores;
  const std::size_t stride = snapshots.size() / kMostScoresSorted + 1;
  for (std::size_t index = 0; index < snapshots.size(); index += stride)
    scores.push_back(snapshots[index].score);
  std::ranges::sort(scores, std::greater{});
  std::vector<double> thresholds = {0};
  for (std::size_t step = kThresholds - 1; step > 0; --step) {
    const double position = std::pow(static_cast<double>(step) / kThresholds, 2.5);
    thresholds.push_back(scores[static_cast<std::size_t>(position * std::ssize(scores))]);
  }
  thresholds.erase(std::unique(thresholds.begin(), thresholds.end()), thresholds.end());
  return thresholds;
}

// One bit for each threshold, from the lowest.
using ThresholdBits = std::uint64_t;
static_assert(kThresholds <= 64);

// Plays the warnings of one horizon at all thresholds at once.
class Sweep {
 public:
  // `passed` is by snapshot: the thresholds that its score reaches.
  Sweep(std::span<const ScoredSnapshot> snapshots, std::span<const ThresholdBits> passed,
        std::span<const double> thresholds, Horizon horizon, Target target, Exposure exposure)
      : snapshots_(snapshots), exposure_(exposure), warned_(snapshots.size()) {
    for (const double threshold : thresholds) plays_.push_back({threshold});
    // The warnings of one place close in the order in which they were raised.
    std::vector<std::pair<Micros, ThresholdBits>> raised;
    std::size_t closed = 0;
    ThresholdBits open = 0;
    for (std::size_t index = 0; index < snapshots.size(); ++index) {
      const ScoredSnapshot& snapshot = snapshots[index];
      const bool moved = index > 0 && snapshots[index - 1].place != snapshot.place;
      while (closed < raised.size() && (moved || raised[closed].first <= snapshot.time)) {
        open &= ~raised[closed++].second;
      }
      const ThresholdBits warns = warned_[index] = passed[index] & ~open;
      if (warns == 0) continue;
      const WarningOutcome outcome =
          outcome_of(snapshot.time, snapshot.next_failure, horizon, target);
      if (open == 0) raised.resize(closed = 0);
      raised.emplace_back(outcome.closed, warns);
      open |= warns;
      const double true_weight = outcome.is_true ? snapshot.weight : 0;
      for (ThresholdBits bits = warns; bits != 0; bits &= bits - 1) {
        Play& play = plays_[std::countr_zero(bits)];
        play.warnings += snapshot.weight;
        play.true_warnings += true_weight;
      }
      // A probability should hold for warnings, which the first snapshots of a burst raise. So a
      // score is judged by the warnings that it raises at the threshold just below it.
      if (warns > passed[index] / 2) tally(snapshot, outcome.is_true);
    }
    for (Play& play : plays_) {
      play.f1 = 2 * play.true_warnings / (play.warnings + static_cast<double>(exposure.failures));
    }
  }

  Cutoff choose(const Settings& settings) const {
    Cutoff cutoff;
    cutoff.calibration = trees::fit_calibration(trees::merge_counts(counts_), kCountsPerWeight);
    double best = -1;
    const Play* chosen = nullptr;
    for (std::size_t index = 0; index < plays_.size(); ++index) {
      const Play& play = plays_[index];
      const double precision = play.true_warnings / play.warnings;
      const double per_day = play.warnings / (static_cast<double>(exposure_.duration) / kDay);
      if (precision < settings.min_precision || smoothed_f1(index) <= best + kLeastGain) continue;
      if (settings.max_warnings_per_day > 0 && per_day > settings.max_warnings_per_day) continue;
      best = smoothed_f1(index);
      chosen = &play;
      cutoff.threshold = play.threshold;
      cutoff.precision = precision;
      cutoff.recall = std::min(1.0, play.true_warnings / static_cast<double>(exposure_.failures));
      cutoff.warnings_per_day = per_day;
    }
    if (chosen == nullptr) return cutoff;

    ByScore by_score{};
    for (std::size_t index = 0; index < snapshots_.size(); ++index) {
      if ((warned_[index] >> (chosen - plays_.data()) & 1) == 0) continue;
      by_score[bin_of(snapshots_[index].score)] += snapshots_[index].weight;
    }
    cutoff.calibration = centred(cutoff.calibration, *chosen, by_score);
    calibrate_low_scores(cutoff);
    return cutoff;
  }

 private:
  // The line suits the warnings. Far below their threshold it runs high, so there the rates that
  // were seen stand in for it.
  void calibrate_low_scores(Cutoff& cutoff) const {
    double most = cutoff.calibration.apply(cutoff.threshold);
    std::vector<ScorePool> pools = pool_until_rising(counts_, kFewestTrueInPool * kCountsPerWeight);
    cutoff.scores.resize(pools.size());
    cutoff.probabilities.resize(pools.size());
    for (std::size_t i = pools.size(); i-- > 0;) {
      // What has not been seen to happen is still not impossible.
      pools[i].positives = std::max(pools[i].positives, kCountsPerWeight / 2);
      cutoff.scores[i] = pools[i].mean_score;
      cutoff.probabilities[i] = most = std::min(pools[i].rate(), most);
    }
  }

  void tally(const ScoredSnapshot& snapshot, bool is_true) {
    const std::size_t bin = bin_of(snapshot.score);
    trees::ScoreCount& count = counts_[bin];
    count.score = score_of(bin);
    (is_true ? count.positives : count.negatives) +=
        std::llround(snapshot.weight * kCountsPerWeight);
  }

  // Neighbouring thresholds vote, since the single best one is mostly luck.
  double smoothed_f1(std::size_t index) const {
    double sum = 0;
    double weights = 0;
    for (std::size_t other = index - std::min(index, kSmoothing);
         other < std::min(plays_.size(), index + kSmoothing + 1); ++other) {
      const std::size_t distance = std::max(index, other) - std::min(index, other);
      const auto weight = static_cast<double>(kSmoothing + 1 - distance);
      sum += weight * plays_[other].f1;
      weights += weight;
    }
    return sum / weights;
  }

  std::span<const ScoredSnapshot> snapshots_;
  Exposure exposure_;
  // By snapshot: the thresholds at which it raised a warning.
  std::vector<ThresholdBits> warned_;
  std::vector<Play> plays_;
  std::vector<trees::ScoreCount> counts_{kScoreBins + 1};
};

}  // namespace

std::vector<ScorePool> pool_until_rising(std::span<const trees::ScoreCount> counts,
                                         double least_positives) {
  std::vector<ScorePool> pools;
  for (const trees::ScoreCount& count : counts) {
    ScorePool next{count.score, static_cast<double>(count.positives + count.negatives),
                   static_cast<double>(count.positives)};
    if (next.samples == 0) continue;
    for (; !pools.empty(); pools.pop_back()) {
      const ScorePool& last = pools.back();
      const double samples = last.samples + next.samples;
      const ScorePool both{
          (last.mean_score * last.samples + next.mean_score * next.samples) / samples, samples,
          last.positives + next.positives};
      if (last.rate() < next.rate() && last.samples * both.rate() >= least_positives) break;
      next = both;
    }
    pools.push_back(next);
  }
  return pools;
}

double Cutoff::probability(double score) const {
  if (scores.empty() || score >= threshold) return calibration.apply(score);
  const std::size_t next = std::ranges::upper_bound(scores, score) - scores.begin();
  if (next == 0) return probabilities.front();
  if (next == scores.size()) return probabilities.back();
  return std::lerp(probabilities[next - 1], probabilities[next],
                   (score - scores[next - 1]) / (scores[next] - scores[next - 1]));
}

bool Cutoff::is_valid() const {
  return scores.size() == probabilities.size() && std::ranges::is_sorted(scores);
}

std::vector<Cutoff> choose_cutoffs(std::span<const ScoredSnapshot> snapshots,
                                   std::span<const Micros> windows, Exposure exposure,
                                   const Settings& settings) {
  if (snapshots.empty() || exposure.failures == 0) return std::vector<Cutoff>(windows.size());
  const std::vector<double> thresholds = thresholds_for(snapshots);
  std::array<double, 64> padded{};
  std::fill(std::ranges::copy(thresholds, padded.begin()).out, padded.end(), 2);
  std::vector<ThresholdBits> passed;
  passed.reserve(snapshots.size());
  for (const ScoredSnapshot& snapshot : snapshots) {
    // A binary search with no branch, as none could be predicted.
    std::size_t last = 0;
    for (std::size_t step = padded.size() / 2; step > 0; step /= 2)
      last += static_cast<std::size_t>(padded[last + step] <= snapshot.score) * step;
    passed.push_back((ThresholdBits{2} << last) - 1);
  }
  std::vector<Cutoff> cutoffs;
  for (const Micros window : windows) {
    const Horizon horizon{settings.horizon.lead, window};
    cutoffs.push_back(
        Sweep(snapshots, passed, thresholds, horizon, settings.target, exposure).choose(settings));
  }
  return cutoffs;
}

}  // namespace rasmine::predict
