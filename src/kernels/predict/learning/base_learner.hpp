#pragma once

#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/predict/learning/rule_trials.hpp"
#include "kernels/predict/learning/rules.hpp"
#include "kernels/predict/learning/sighting_counter.hpp"
#include "kernels/predict/learning/statistical.hpp"
#include "kernels/predict/scoring/scores.hpp"

namespace rasmine::predict {

// How the rules of one rule-generation window did on their training data.
struct WindowTrial {
  Micros rule_window = 0;
  std::uint64_t rules = 0;
  double without_precursor = 0;
  Score score;
  RASMINE_FIELDS(rule_window, rules, without_precursor, score)
};

// The paper's two base predictors, for one horizon.
struct BaseModel {
  Horizon horizon;
  // That a cover placed at random holds a failure.
  double chance = 0;
  Statistical statistical;
  RuleSet rules;
  std::vector<WindowTrial> trials;
  // By type: the logarithm of how much likelier a failure is after it than after any event. It
  // tells the stacked predictor of types that are too rare or too weak for a rule.
  std::vector<float> type_lifts;
  // The antecedents of the rules that are shown as findings, sorted. No model file holds them.
  std::vector<Antecedent> proven{};
  RASMINE_FIELDS(horizon, chance, statistical, rules, trials, type_lifts, proven)
};

// Learns the base predictors of one training set, in three steps. Between them the log is played
// for all sets at once: to a SightingCounter, and then to RuleTrials.
class BaseLearner {
 public:
  // Mines the antecedents of sets[set]. All that is passed by reference must outlive the learner.
  BaseLearner(const TrainingFacts& facts, const std::vector<TrainingPeriods>& sets, std::size_t set,
              const Precursors& precursors);
  const FrequentAntecedents& frequent() const { return candidates_.frequent(); }

  // Chooses rules for each of the set's windows and, within that, each rule-generation window.
  std::vector<Trial> select_rules(const SightingCounter& counted);

  // By the set's windows, each with the rule-generation window that had the best F1.
  std::vector<BaseModel> models(const SightingCounter& counted, const RuleTrials& played) const;

 private:
  // What was chosen for one prediction window.
  struct WindowRules {
    Horizon horizon;
    double chance = 0;
    // By rule-generation window: indices into the candidates.
    std::vector<std::vector<std::uint32_t>> antecedents{};
  };

  const TrainingFacts& facts_;
  const TrainingPeriods& periods_;
  std::size_t set_;
  std::vector<Micros> rule_windows_;
  Candidates candidates_;
  std::vector<WindowRules> selections_;
};

}  // namespace rasmine::predict
