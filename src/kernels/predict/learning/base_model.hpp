#pragma once

#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/predict/learning/rules.hpp"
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
  // The bodies of the rules that are shown as findings, sorted. No model file holds them.
  std::vector<Body> proven{};
  RASMINE_FIELDS(horizon, chance, statistical, rules, trials, type_lifts, proven)
};

}  // namespace rasmine::predict
