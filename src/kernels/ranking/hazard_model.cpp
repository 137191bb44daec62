#include "kernels/ranking/hazard_model.hpp"

#include <algorithm>
#include <span>

#include "kernels/base/random.hpp"

namespace rasmine::ranking {
namespace {

// Machines age, so old examples count for less, and then for nothing.
constexpr Micros kExampleHalfLife = 182 * kDay;
constexpr Micros kOldestExample = 4 * kExampleHalfLife;
// The prior of each weight: as if its feature had been 1 on ten more nodes, and they had all but
// never failed.
constexpr float kPriorNodes = 10;
constexpr float kPriorFailures = 0.01F;
constexpr int kIterations = 50;
constexpr int kAdmissionRounds = 2;
constexpr std::size_t kAdmittedInRound = 8;
// In standard errors. It takes at least three failing nodes to get this far.
constexpr float kLeastZScore = 1.5F;

// 1 / probability_of(hazard), by its series where that is exact in a float.
float inverse_probability(float hazard) {
  if (hazard < 0.1F) return 1 / hazard + 0.5F + hazard / 12;
  return static_cast<float>(1 / probability_of(hazard));
}

class HazardFit {
 public:
  HazardFit(const MachineSurvey& machine, const HazardSample& sample, std::uint32_t step);

  bool has_enough() const { return rows_.size() >= kFewestExamples; }
  void admit(std::uint32_t covariate);
  void maximise();
  std::vector<std::uint32_t> most_promising() const;
  HazardModel take() { return std::move(model_); }

 private:
  static constexpr std::uint32_t kNoTerm = UINT32_MAX;

  struct Row {
    std::span<const Feature> features;
    float weight = 0;
    // Its features that are in the model end here in `cells_`.
    std::uint32_t cells_end = 0;
  };
  struct TermValue {
    Faded value{};
    std::uint32_t term = 0;
  };

  Faded exposure(std::uint32_t covariate) const;
  // visit(row, its cells, its weight over its probability)
  void for_each_row(auto&& visit) const {
    const TermValue* begin = cells_.data();
    for (const Row& row : rows_) {
      const std::span<const TermValue> cells(begin, cells_.data() + row.cells_end);
      Faded hazard{};
      for (const TermValue& cell : cells) hazard += cell.value * model_[cell.term].weights;
      visit(row, cells, row.weight * inverse_probability(total(hazard)));
      begin += cells.size();
    }
  }

  const HazardSample& sample_;
  std::uint32_t first_step_ = 0;
  // From the first step on: its weight, times the share of its failing nodes that are examples.
  std::vector<float> step_weights_;
  std::vector<Row> rows_;
  std::vector<TermValue> cells_;
  HazardModel model_;
  std::vector<Faded> exposures_;
  std::vector<std::uint32_t> term_of_covariate_;
};

HazardFit::HazardFit(const MachineSurvey& machine, const HazardSample& sample, std::uint32_t step)
    : sample_(sample), term_of_covariate_(sample.totals.size(), kNoTerm) {
  const Calendar& calendar = machine.calendar;
  const Micros cutoff = calendar.time(step);
  first_step_ = calendar.settled_steps(cutoff - kOldestExample);
  const std::uint32_t settled = calendar.settled_steps(cutoff);
  auto next = std::ranges::lower_bound(sample.examples, first_step_, {}, &FailureCase::step);
  for (std::uint32_t past = first_step_; past < settled; ++past) {
    const Micros age = cutoff - calendar.horizon() - calendar.time(past);
    const auto weight = static_cast<float>(std::exp2(-static_cast<double>(age) / kExampleHalfLife));
    float examples = 0;
    for (; next != sample.examples.end() && next->step == past; ++next, ++examples) {
      if (next->own_until < cutoff) continue;
      rows_.push_back(
          {std::span(sample.features).subspan(next->first_feature, next->features), weight});
    }
    const auto failing = static_cast<float>(machine.risk_set.failing(past));
    step_weights_.push_back(failing == 0 ? weight : weight * examples / failing);
  }
}

Faded HazardFit::exposure(std::uint32_t covariate) const {
  const std::vector<FadedSum>& totals = sample_.totals[covariate];
  Faded sum{};
  for (std::size_t i = 0; i < step_weights_.size() && !totals.empty(); ++i) {
    sum += totals[first_step_ + i].value() * step_weights_[i];
  }
  return sum;
}

void HazardFit::admit(std::uint32_t covariate) {
  term_of_covariate_[covariate] = static_cast<std::uint32_t>(model_.size());
  model_.push_back({Faded{}, covariate});
  exposures_.push_back(exposure(covariate));
}

// Expectation maximisation: each failure is shared among the features by what they add to its
// hazard, and a feature's new weight is its share of the failures over its exposure.
void HazardFit::maximise() {
  cells_.clear();
  float failures = 0;
  for (Row& row : rows_) {
    for (const Feature& feature : row.features) {
      const std::uint32_t term = term_of_covariate_[feature.covariate];
      if (term != kNoTerm) cells_.push_back({feature.value, term});
    }
    row.cells_end = static_cast<std::uint32_t>(cells_.size());
    failures += row.weight;
  }
  std::vector<Faded> shares(model_.size(),
                            Faded{} + failures / static_cast<float>(kLanes * model_.size()));
  for (int iteration = 0;; ++iteration) {
    for (std::size_t term = 0; term < model_.size(); ++term) {
      const Faded weights = (shares[term] + kPriorFailures) / (exposures_[term] + kPriorNodes);
      model_[term].weights = exposures_[term] > 0 ? weights : Faded{};
    }
    if (iteration == kIterations) return;
    std::ranges::fill(shares, Faded{});
    for_each_row([&](const Row&, std::span<const TermValue> cells, float surprise) {
      for (const TermValue& cell : cells) shares[cell.term] += cell.value * surprise;
    });
    for (std::size_t term = 0; term < model_.size(); ++term) shares[term] *= model_[term].weights;
  }
}

// A score test: the covariates that would raise the likelihood the most clearly, given the others.
std::vector<std::uint32_t> HazardFit::most_promising() const {
  std::vector<Faded> sums(term_of_covariate_.size());
  std::vector<Faded> squares(term_of_covariate_.size());
  for_each_row([&](const Row& row, std::span<const TermValue>, float surprise) {
    for (const Feature& feature : row.features) {
      const Faded part = feature.value * surprise;
      sums[feature.covariate] += part;
      squares[feature.covariate] += part * part;
    }
  });
  std::vector<std::pair<float, std::uint32_t>> candidates;
  for (std::uint32_t covariate = 0; covariate < sums.size(); ++covariate) {
    if (term_of_covariate_[covariate] != kNoTerm || total(sums[covariate]) == 0) continue;
    const Faded slope = sums[covariate] - exposure(covariate) - kPriorNodes;
    float z_score = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      if (slope[lane] > 0)
        z_score = std::max(z_score, slope[lane] / std::sqrt(squares[covariate][lane]));
    }
    if (z_score > kLeastZScore) candidates.emplace_back(-z_score, covariate);
  }
  std::ranges::sort(candidates);
  candidates.resize(std::min(candidates.size(), kAdmittedInRound));
  std::vector<std::uint32_t> covariates;
  for (const auto& candidate : candidates) covariates.push_back(candidate.second);
  return covariates;
}

}  // namespace

void HazardSample::sort_examples() {
  std::uint64_t first_feature = 0;
  for (FailureCase& example : examples)
    example.first_feature = std::exchange(first_feature, first_feature + example.features);
  std::ranges::sort(examples, {}, [](const FailureCase& example) {
    return std::pair(example.step, example.node_hash);
  });
}

std::vector<bool> HazardSample::covariates_of_examples() const {
  std::vector<bool> seen(totals.size());
  std::fill_n(seen.begin(), kCoreCovariates, true);
  for (const Feature& feature : features) seen[feature.covariate] = true;
  return seen;
}

ExampleCollector::ExampleCollector(const MachineSurvey& machine)
    : machine_(machine), state_(machine, std::vector<bool>(machine.covariates.size(), true)) {
  sample_.totals.resize(machine.covariates.size());
}

void ExampleCollector::add(const History& history) {
  const Calendar& calendar = machine_.calendar;
  chosen_.clear();
  for_each_failing_step(calendar, history, [&](std::uint32_t step, Micros own_until) {
    const std::uint64_t hash = stable_hash(history.node);
    if (Random(hash, calendar.time(step)).below(machine_.risk_set.failing(step)) <
        kMostExamplesInStep) {
      chosen_.push_back({hash, own_until, step});
    }
  });

  state_.begin(history);
  auto next = chosen_.begin();
  const std::uint32_t settled = calendar.settled_steps(calendar.now());
  for (std::uint32_t step = calendar.step_after(history.first_seen); step < settled; ++step) {
    state_.advance_to(step);
    state_.for_each_feature([&](std::uint32_t covariate, Faded value) {
      std::vector<FadedSum>& totals = sample_.totals[covariate];
      if (totals.empty()) [[unlikely]] {
        totals.resize(calendar.steps());
      }
      totals[step].add(value);
    });
    if (next == chosen_.end() || next->step != step) continue;
    FailureCase& example = sample_.examples.emplace_back(*next++);
    state_.for_each_feature([&](std::uint32_t covariate, Faded value) {
      sample_.features.push_back({value, covariate});
      ++example.features;
    });
  }
}

HazardModel fit_hazard(const MachineSurvey& machine, const HazardSample& sample,
                       std::uint32_t step) {
  HazardFit fit(machine, sample, step);
  if (!fit.has_enough()) return {};
  for (std::uint32_t covariate = 0; covariate < kCoreCovariates; ++covariate) fit.admit(covariate);
  fit.maximise();
  for (int round = 0; round < kAdmissionRounds; ++round) {
    const std::vector<std::uint32_t> covariates = fit.most_promising();
    if (covariates.empty()) break;
    for (const std::uint32_t covariate : covariates) fit.admit(covariate);
    fit.maximise();
  }
  return fit.take();
}

}  // namespace rasmine::ranking
