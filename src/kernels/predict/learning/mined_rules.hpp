#pragma once

#include "kernels/predict/model.hpp"
#include "kernels/predict/scoring/figures.hpp"

// The result of `mine`: the base predictors, with names in place of ids.
namespace rasmine::predict {

struct ShownRule {
  std::vector<std::string> body;
  std::vector<std::string> head;
  double support = 0;
  double confidence = 0;
  double lift = 0;
  double event_set_confidence = 0;
  std::uint64_t seen = 0;
  std::uint64_t followed = 0;
  // For a rule that has weakened since an earlier model.
  IfPresent<double> previous_confidence{};
  RASMINE_FIELDS(body, head, support, confidence, lift, event_set_confidence, seen, followed,
                 previous_confidence)
};

struct ShownTrial {
  double rule_window_seconds = 0;
  std::uint64_t rules = 0;
  double no_precursor_share = 0;
  ShownScore training_score;
  RASMINE_FIELDS(rule_window_seconds, rules, no_precursor_share, training_score)
};

// Of one fatal type, or of a whole category.
struct ShownRecurrence {
  IfPresent<std::string> type;
  std::string category;
  std::uint64_t seen = 0;
  std::uint64_t followed = 0;
  double confidence = 0;
  bool warns = false;
  RASMINE_FIELDS(type, category, seen, followed, confidence, warns)
};

struct ShownRecurrences {
  std::vector<ShownRecurrence> types;
  std::vector<ShownRecurrence> categories;
  RASMINE_FIELDS(types, categories)
};

struct TimesBetweenFailures {
  struct Point {
    double seconds = 0;
    double share = 0;
    double fitted_share = 0;
    RASMINE_FIELDS(seconds, share, fitted_share)
  };
  std::uint64_t count = 0;
  double mtbf_seconds = 0;
  double median_seconds = 0;
  double weibull_shape = 0;
  double weibull_scale_seconds = 0;
  std::vector<Point> cdf;
  RASMINE_FIELDS(count, mtbf_seconds, median_seconds, weibull_shape, weibull_scale_seconds, cdf)
};

struct MinedRules : PredictionTask {
  std::uint64_t incidents = 0;
  double chance = 0;
  std::uint32_t max_body = 0;
  double rule_window_seconds = 0;
  double no_precursor_share = 0;
  // Those that luck does not explain.
  std::vector<ShownRule> rules;
  std::vector<ShownTrial> rule_windows;
  ShownRecurrences statistical;
  std::optional<TimesBetweenFailures> times_between_failures;
  // 1 less training_recall().
  double no_rule_share = 0;
  // Those that the predictors use besides. Only `evaluate` tells whether they help.
  std::uint64_t unproven_rules = 0;

  // The share of incidents that all the rules warn of, on the log that they were learnt from.
  double training_recall() const;
  RASMINE_MORE_FIELDS(PredictionTask, incidents, chance, max_body, rule_window_seconds,
                      no_precursor_share, rules, rule_windows, statistical, times_between_failures,
                      no_rule_share, unproven_rules)
};
MinedRules describe_rules(const TrainingFacts& facts, const Fitted& fitted);

struct RuleChanges {
  std::vector<ShownRule> appeared;
  std::vector<ShownRule> vanished;
  std::vector<ShownRule> weakened;
  RASMINE_FIELDS(appeared, vanished, weakened)
};
RuleChanges compare_rules(const Model& previous, const Model& model);

}  // namespace rasmine::predict
