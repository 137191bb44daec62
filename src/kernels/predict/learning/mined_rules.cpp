#include "kernels/predict/learning/mined_rules.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace rasmine::predict {
namespace {

constexpr int kGapCurvePoints = 48;
// A rule has weakened if it lost this share of its confidence.
constexpr double kWeakening = 0.1;

ShownRule shown_rule(const Rule& rule, const Vocabulary& vocabulary) {
  return {vocabulary.names(rule.body),
          vocabulary.names(rule.head),
          rule.support,
          rule.confidence,
          rule.lift,
          rule.event_set_confidence,
          rule.evidence.seen,
          rule.evidence.followed};
}

ShownRecurrences shown_recurrences(const Statistical& model, const Vocabulary& vocabulary) {
  const auto row = [](IfPresent<std::string> type, std::string category,
                      const Recurrence& recurrence) {
    return ShownRecurrence{std::move(type),
                           std::move(category),
                           recurrence.evidence.seen,
                           recurrence.evidence.followed,
                           recurrence.evidence.confidence(),
                           recurrence.warns};
  };
  ShownRecurrences all;
  for (const auto& [type, recurrence] : model.by_type) {
    all.types.push_back(row(vocabulary.name(type), vocabulary.category(type), recurrence));
  }
  for (const auto& [category, recurrence] : model.by_category) {
    all.categories.push_back(row({}, vocabulary.categories()[category], recurrence));
  }
  for (auto* rows : {&all.types, &all.categories}) {
    std::ranges::stable_sort(*rows, std::greater{}, &ShownRecurrence::confidence);
  }
  return all;
}

std::optional<TimesBetweenFailures> times_between_failures(const TrainingFacts& facts) {
  const std::vector<Micros> gaps = facts.failures.gaps(facts.observed);
  if (gaps.empty()) return std::nullopt;
  const Weibull fit = fit_weibull(gaps);
  const double shortest = std::max(in_seconds(gaps.front()), 1.0);
  const double longest = std::max(in_seconds(gaps.back()), shortest);
  std::vector<TimesBetweenFailures::Point> curve;
  for (int point = 0; point < kGapCurvePoints; ++point) {
    const double limit =
        std::ceil(shortest * std::pow(longest / shortest, point / (kGapCurvePoints - 1.0)));
    const auto within = std::ranges::upper_bound(gaps, limit, {}, in_seconds) - gaps.begin();
    curve.push_back({limit, share(within, gaps.size()), fit.hazard(0, limit)});
  }
  const double exposure =
      in_seconds(total_length(facts.observed)) * static_cast<double>(facts.places);
  return TimesBetweenFailures{gaps.size(),
                              exposure / static_cast<double>(facts.failures.all().size()),
                              in_seconds(gaps[(gaps.size() - 1) / 2] + gaps[gaps.size() / 2]) / 2,
                              fit.shape,
                              fit.scale_seconds,
                              std::move(curve)};
}

std::map<std::vector<std::string>, ShownRule> rules_by_body(const Model& model) {
  std::map<std::vector<std::string>, ShownRule> rules;
  for (const Rule& rule : model.fitted.main().rules.rules()) {
    rules[model.vocabulary.names(rule.body)] = shown_rule(rule, model.vocabulary);
  }
  return rules;
}

}  // namespace

MinedRules describe_rules(const TrainingFacts& facts, const Fitted& fitted) {
  const BaseModel& base = fitted.main();
  const WindowTrial& chosen =
      *std::ranges::find(base.trials, base.rules.window(), &WindowTrial::rule_window);
  std::vector<ShownRule> rules;
  for (const Rule& rule : base.rules.rules()) {
    if (std::ranges::binary_search(base.proven, rule.body)) {
      rules.push_back(shown_rule(rule, facts.vocabulary));
    }
  }
  std::vector<ShownTrial> trials;
  for (const WindowTrial& trial : base.trials) {
    trials.push_back(
        {in_seconds(trial.rule_window), trial.rules, trial.without_precursor, shown(trial.score)});
  }
  return {task_of(facts),
          facts.failures.all().size(),
          base.chance,
          fitted.max_body,
          in_seconds(chosen.rule_window),
          chosen.without_precursor,
          std::move(rules),
          std::move(trials),
          shown_recurrences(base.statistical, facts.vocabulary),
          times_between_failures(facts),
          1 - chosen.score.recall(),
          chosen.rules - base.proven.size()};
}

double MinedRules::training_recall() const {
  const auto chosen =
      std::ranges::find(rule_windows, rule_window_seconds, &ShownTrial::rule_window_seconds);
  return chosen == rule_windows.end() ? 0 : chosen->training_score.recall;
}

RuleChanges compare_rules(const Model& previous, const Model& model) {
  const auto before = rules_by_body(previous);
  const auto now = rules_by_body(model);
  RuleChanges changes;
  for (const auto& [body, rule] : now) {
    const auto old = before.find(body);
    if (old == before.end()) {
      changes.appeared.push_back(rule);
    } else if (rule.confidence < (1 - kWeakening) * old->second.confidence) {
      changes.weakened.emplace_back(rule).previous_confidence = old->second.confidence;
    }
  }
  for (const auto& [body, rule] : before) {
    if (!now.contains(body)) changes.vanished.push_back(rule);
  }
  return changes;
}

}  // namespace rasmine::predict
