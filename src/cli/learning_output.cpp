#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/learning.hpp"
#include "cli/print_text.hpp"
#include "cli/table.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::cli {
namespace {

using predict::Evaluation;
using predict::ShownRule;

constexpr std::size_t kRowsShown = 20;
constexpr std::size_t kLongestName = 48;

std::string fixed(double value, int digits = 3) {
  return fmt::format("{:.{}f}", value, digits);
}
std::string duration(double seconds) {
  return format_duration(std::llround(seconds) * kSecond);
}

std::string first_names(std::vector<std::string> names, std::size_t most) {
  if (names.size() > most) {
    names[most] = fmt::format("{} more", names.size() - most);
    names.resize(most + 1);
  }
  for (std::string& name : names) name = abbreviated(name, kLongestName);
  return absl::StrJoin(names, " + ");
}

std::string describe_task(const predict::PredictionTask& task) {
  const predict::ShownSettings& settings = task.settings;
  return fmt::format(
      "lead {}, window {}{}{}{}", duration(settings.lead_seconds),
      duration(settings.window_seconds),
      settings.scoped() ? ", per " + printable(settings.scope) : "",
      settings.target == predict::Target::kEvent ? ", each fatal event as an incident" : "",
      task.simulated ? ", simulated log" : "");
}

void print_sequels(const predict::ShownSequels& sequels) {
  Table table({"confidence", "seen", "after a failure of"});
  std::size_t rows = 0;
  for (const auto* list : {&sequels.types, &sequels.categories}) {
    for (const predict::ShownSequel& row : *list) {
      if (!row.warns || ++rows > kRowsShown) continue;
      table.add_row({fixed(row.confidence), format_count(row.seen),
                     (row.type ? "type " : "category ") +
                         abbreviated(row.type.value_or(row.category), kLongestName)});
    }
  }
  print_text("\n{}\n", rows == 0
                           ? "No kind of failure is followed by another more often than chance."
                           : "Failures that another follows more often than chance:");
  if (rows > 0) table.print();
}

void print_verdict(const predict::Validation& validation) {
  const std::string_view best = name_of(validation.best_predictor);
  const std::string_view baseline = name_of(validation.best_baseline);
  const auto& rates = validation.own_outages ? *validation.own_outages : validation.predictors;
  const std::string figures = fmt::format("F1 {} against {} for {}{}", fixed(rates.at(best).f1),
                                          fixed(rates.at(baseline).f1), baseline,
                                          validation.own_outages ? ", on own outages" : "");
  const double gain = rates.at(best).f1 - rates.at(baseline).f1;
  if (validation.beats_baselines) {
    print_text("The best predictor, {}, beats the baselines: {}.\n", best, figures);
  } else if (std::abs(gain) < kScoreMargin) {
    print_text("The best predictor, {}, does about the same as a baseline: {}.\n", best, figures);
  } else if (gain > 0) {
    print_text("The best predictor, {}, is ahead of the baselines, but within noise: {}.\n", best,
               figures);
  } else {
    print_text("No predictor beats the baselines. The best, {}, has {}.\n", best, figures);
  }
}

void print_judgement(const Evaluation& evaluation) {
  print_verdict(evaluation.validation());
  if (evaluation.judged(evaluation.best_predictor).incidents < predict::kFewIncidents) {
    print_text("With so few incidents these scores are very uncertain.\n");
  }
}

void print_test_period(const Evaluation& evaluation) {
  print_text("{} {} in {} days tested ({} folds, {})\n", format_count(evaluation.incidents),
             plural_of(evaluation.settings.target), fixed(evaluation.tested.days, 1),
             name_of(evaluation.cv), describe_task(evaluation));
}

void print_predictors(const Evaluation& evaluation) {
  Table table({"predictor", "warnings", "true", "precision", "recall", "F1", "F1, 95%",
               "under warning", "false a day"});
  for (const auto& [name, row] : evaluation.predictors) {
    table.add_row({name, format_count(row.warnings), format_count(row.true_warnings),
                   fixed(row.precision), fixed(row.recall), fixed(row.f1),
                   fixed(row.intervals.f1.front()) + " to " + fixed(row.intervals.f1.back()),
                   percent(row.time_under_warning), fixed(row.false_warnings_per_day, 2)});
  }
  table.print();
}

void print_apart(const predict::OwnFailures& own, const predict::MassFailures& mass) {
  print_text(
      "{} of them are in mass failures, which say nothing about which place is bad. On the {} "
      "own outages:\n",
      format_count(mass.incidents), format_count(own.incidents));
  Table table({"predictor", "warnings", "true", "precision", "recall", "F1", "F1, 95%",
               "recall in mass failures"});
  for (const auto& [name, row] : own.predictors) {
    table.add_row({name, format_count(row.warnings), format_count(row.true_warnings),
                   fixed(row.precision), fixed(row.recall), fixed(row.f1),
                   fixed(row.intervals.f1.front()) + " to " + fixed(row.intervals.f1.back()),
                   fixed(mass.predictors.at(name).recall)});
  }
  table.print();
}

void print_windows(const Evaluation& evaluation) {
  std::vector<std::string> heading = {"window"};
  for (const auto& [name, row] : evaluation.predictors) heading.push_back(name);
  Table table(heading);
  for (const predict::ScoresAtWindow& window : evaluation.windows) {
    std::vector<std::string> cells = {duration(window.window_seconds)};
    for (const auto& [name, row] : window.predictors) {
      cells.push_back(fixed(row.precision, 2) + " / " + fixed(row.recall, 2));
    }
    table.add_row(cells);
  }
  print_text("\nPrecision / recall by prediction window:\n");
  table.print();
}

void print_best_in_detail(const Evaluation& evaluation) {
  const predict::HeadlineScore& best = evaluation.best();
  if (!best.lead_times) return;
  print_text("\nTrue warnings of {} came {} ahead at the median, and 80% between {} and {}.\n",
             name_of(evaluation.best_predictor), duration(best.lead_times->median_seconds),
             duration(best.lead_times->p10_seconds), duration(best.lead_times->p90_seconds));
  Table categories({"category", "incidents", "recall"});
  for (const predict::CategoryRecall& row : best.categories) {
    categories.add_row({row.category, format_count(row.incidents), fixed(row.recall)});
  }
  categories.print();
  if (best.locations.empty()) return;
  print_text("\nHow often its true warnings named the place:\n");
  Table places({"level", "first location", "any of five", "place that failed last"});
  for (const predict::LocationAccuracy& row : best.locations) {
    places.add_row({row.level, percent(row.first), percent(row.any), percent(row.last_failed)});
  }
  places.print();
}

void print_sliding(const Evaluation& evaluation) {
  print_text("\nF1 when trained on all earlier blocks, or on the last {}:\n",
             evaluation.sliding->blocks);
  Table table({"predictor", "growing", "sliding"});
  for (const auto& [name, row] : evaluation.sliding->predictors) {
    table.add_row({name, fixed(evaluation.predictors.at(name).f1), fixed(row.f1)});
  }
  table.print();
}

void print_checkpoints(const predict::CheckpointLosses& losses) {
  print_text("\nTime lost, if a checkpoint takes {} and a restart {}:\n",
             duration(losses.checkpoint_seconds), duration(losses.restart_seconds));
  Table table({"checkpoints", "hours lost", "of the time", "saving"});
  const auto add = [&](const std::string& name, const predict::HoursLost& row) {
    table.add_row({name, fixed(row.hours_lost, 1), percent(row.share_lost),
                   row.saving ? percent(*row.saving) : ""});
  };
  add("periodic (Young/Daly)", losses.periodic);
  for (const auto& [name, row] : losses.predictors) add("and on " + name, row);
  table.print();
}

void print_rule_changes(const predict::RuleChanges& changes) {
  print_text("Since the previous model, {} rules appeared, {} vanished and {} weakened.\n",
             changes.appeared.size(), changes.vanished.size(), changes.weakened.size());
  Table table;
  const auto add = [&](const char* change, std::span<const ShownRule> rules) {
    for (const ShownRule& rule : rules.first(std::min(rules.size(), kRowsShown))) {
      const std::string before =
          rule.previous_confidence ? fixed(*rule.previous_confidence) + " to " : "";
      table.add_row({change, before + fixed(rule.confidence), rule_text(rule)});
    }
  };
  add("appeared", changes.appeared);
  add("vanished", changes.vanished);
  add("weakened", changes.weakened);
  table.print();
}

}  // namespace

std::string rule_text(const ShownRule& rule) {
  return first_names(rule.body, rule.body.size()) + " => " + first_names(rule.head, 2);
}

void print(const predict::MinedRules& mined) {
  const std::string_view targets = plural_of(mined.settings.target);
  if (mined.incidents == 0) {
    print_text("The log has no {}, so there are no rules.\n", targets);
    return;
  }
  const std::span<const ShownRule> rules = mined.rules;
  print_text("{} rules from {} {} ({})\n", rules.size(), format_count(mined.incidents), targets,
             describe_task(mined));
  print_text(
      "The rule-generation window is {}. On this log the rules predictor warns of {} of {}.\n",
      duration(mined.rule_window_seconds), percent(mined.training_recall()), targets);
  Table table({"confidence", "support", "lift", "in event-sets", "rule"});
  for (const ShownRule& rule : rules.first(std::min(rules.size(), kRowsShown))) {
    table.add_row({fixed(rule.confidence), fixed(rule.support), fixed(rule.lift, 1),
                   fixed(rule.event_set_confidence), rule_text(rule)});
  }
  if (!rules.empty()) table.print();
  if (rules.size() > kRowsShown) print_text("'rasmine export DIR rules' lists them all.\n");
  if (mined.unproven_rules > 0) {
    print_text("The predictors also try {} that luck could explain.\n",
               counted(mined.unproven_rules, "weaker rule"));
  }
  print_sequels(mined.statistical);
  if (const auto& gaps = mined.times_between_failures) {
    print_text(
        "Time between {}: mean {:.1f} h, median {:.1f} h, Weibull shape {:.2f}. Chance alone "
        "gives a confidence of {}.\n",
        targets, gaps->mtbf_seconds / 3600, gaps->median_seconds / 3600, gaps->weibull_shape,
        fixed(mined.chance));
  }
}

void print_headline(const Evaluation& evaluation) {
  print_test_period(evaluation);
  if (evaluation.has_mass_failures()) {
    print_apart(*evaluation.own_outages, *evaluation.mass_failures);
  } else {
    print_predictors(evaluation);
  }
  print_judgement(evaluation);
}

void print(const Evaluation& evaluation) {
  print_test_period(evaluation);
  print_predictors(evaluation);
  if (evaluation.has_mass_failures()) {
    print_text("\n");
    print_apart(*evaluation.own_outages, *evaluation.mass_failures);
  }
  print_judgement(evaluation);
  print_windows(evaluation);
  print_best_in_detail(evaluation);
  if (evaluation.sliding) print_sliding(evaluation);
  if (evaluation.checkpoints) print_checkpoints(*evaluation.checkpoints);
}

void print(const stages::WrittenModel& written) {
  print_text("Wrote {}: the {} predictor, trained on {} {} ({})\n", printable(written.model),
             name_of(written.predictor), format_count(written.incidents),
             plural_of(written.settings.target), describe_task(written));
  if (written.validation) {
    print_verdict(*written.validation);
  } else {
    print_text("It is not validated: that needs at least {} incidents.\n", predict::kFolds);
  }
  const bool is_stacked = written.predictor == predict::PredictorKind::kStacked;
  if (const auto& cutoff = written.stacked_training; is_stacked && cutoff) {
    print_text(
        "It warns from a probability of {:.3f}: in training, precision {:.2f}, recall {:.2f}, "
        "{:.1f} "
        "warnings a day.\n",
        cutoff->min_probability, cutoff->precision, cutoff->recall, cutoff->warnings_per_day);
  } else if (is_stacked) {
    print_text("No threshold met the limits on the training data, so this model never warns.\n");
  }
  if (written.rule_changes) print_rule_changes(*written.rule_changes);
}

}  // namespace rasmine::cli
