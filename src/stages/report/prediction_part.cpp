#include "stages/report/prediction_part.hpp"

#include <algorithm>
#include <cmath>

#include "io/results/result_file.hpp"
#include "io/results/warning_columns.hpp"
#include "kernels/base/text.hpp"
#include "stages/predict/evaluate.hpp"
#include "stages/predict/learning_store.hpp"
#include "stages/predict/mine.hpp"
#include "stages/report/wording.hpp"

namespace rasmine::stages::report {
namespace {

using predict::Evaluation;

constexpr std::size_t kMostRules = 1000;
constexpr std::size_t kMostRuleBytes = 2'000'000;
constexpr std::size_t kMostHeadTypes = 3;
constexpr std::size_t kMostScoredCategories = 10;
// Of the time that periodic checkpoints lose.
constexpr double kWorthwhileSaving = 0.05;
constexpr double kNegligibleSaving = 0.005;

Json rule_figures(const predict::MinedRules& mined, PageNames& names) {
  Json rows = Json::array();
  std::size_t bytes = 0;
  for (predict::ShownRule rule : mined.rules) {
    const std::size_t more_heads = rule.head.size() - std::min(rule.head.size(), kMostHeadTypes);
    rule.head.resize(rule.head.size() - more_heads);
    Json row = io::to_json(rule);
    for (const char* side : {"head", "body"}) {
      for (Json& type : row[side]) type = names.type(type.get<std::string>());
    }
    row["more_heads"] = more_heads;
    bytes += io::page_data(row).size();
    if (bytes > kMostRuleBytes || rows.size() == kMostRules) break;
    rows.push_back(std::move(row));
  }
  Json figures{{"count", mined.rules.size()},
               {"rows", rows},
               {"rule_window_seconds", mined.rule_window_seconds},
               {"unproven", mined.unproven_rules},
               {"training_recall", mined.training_recall()},
               {"targets", Phrase::own(plural_of(mined.settings.target))},
               {"min_support", mined.settings.min_support},
               {"min_confidence", mined.settings.min_confidence},
               {"confidence", name_of(mined.settings.confidence)}};
  return figures;
}

// The part of an evaluation that the page draws.
struct EvaluationFigures : Evaluation {
  explicit EvaluationFigures(const Evaluation& whole) : Evaluation(whole) {
    for (auto& [name, score] : predictors) {
      std::vector<predict::CategoryRecall>& rows = score.categories;
      std::ranges::stable_sort(rows, std::greater(), &predict::CategoryRecall::incidents);
      rows.resize(std::min(rows.size(), kMostScoredCategories));
    }
  }
  RASMINE_FIELDS(settings, cv, tested, incidents, predictors, best_baseline, best_predictor,
                 windows, precision_recall_curve, checkpoints, own_outages, mass_failures)
};

Json evaluation_figures(const Evaluation& evaluation, PageNames& names) {
  Json figures = io::to_json(EvaluationFigures(evaluation));
  const predict::ShownSettings& settings = evaluation.settings;
  if (settings.scoped()) figures["settings"]["scope"] = names.level(settings.scope);
  for (Json& score : figures["predictors"]) {
    name_column(score["categories"], "category", std::bind_front(&PageNames::category, &names));
  }
  return figures;
}

Json warning_figures(const io::ColumnReader& file, std::string_view predictor,
                     const TimeBins& bins) {
  std::vector<std::uint64_t> true_warnings(bins.size());
  std::vector<std::uint64_t> false_warnings(bins.size());
  io::for_each_outcome(file, predictor, [&](Micros time, bool is_true) {
    ++(is_true ? true_warnings : false_warnings).at(bins.index_of(time));
  });
  return {{"true", true_warnings}, {"false", false_warnings}};
}

// What was predicted, where that is not simply the machine's incidents.
Phrase targets_of(const Evaluation& evaluation, PageNames& names) {
  const predict::ShownSettings& settings = evaluation.settings;
  Phrase targets = settings.target == predict::Target::kEvent
                       ? "fatal events"
                       : Phrase::own(plural_of(settings.target));
  if (evaluation.has_mass_failures()) targets += " outside mass failures";
  return settings.scoped() ? say("{} (by {})", targets, names.level(settings.scope)) : targets;
}

bool wins(const Evaluation& evaluation) {
  return evaluation.judged_gain().standing() == Standing::kBetter;
}

io::Answer how_well(const Evaluation& evaluation, const Phrase& targets) {
  const predict::ShownScore& scores = evaluation.judged(evaluation.best_predictor);
  if (scores.true_warnings == 0) {
    return {kHowWell, "Not at all",
            say("No learnt predictor foresaw any of the {} {} that it was tested on.",
                scores.incidents, targets)};
  }
  const predict::GainOverBaseline& gain = evaluation.judged_gain();
  const bool is_always = evaluation.best_baseline == predict::PredictorKind::kAlways;
  return {
      kHowWell,
      wins(evaluation)          ? "Better than the baselines"
      : gain.f1 > -kScoreMargin ? Phrase("About as well as a baseline")
                                : "No better than a baseline",
      say("The best predictor, “{}”, foresaw {} of {} {} that it was not trained on, and {} "
          "of its warnings came true. Its F1 score is {:.2f}, against {:.2f} for warning {}. {}{}",
          Phrase::own(name_of(evaluation.best_predictor)), percent(scores.recall), scores.incidents,
          targets, percent(scores.precision), scores.f1,
          evaluation.judged(evaluation.best_baseline).f1,
          is_always ? Phrase("at every event") : "after every failure",
          describe_gain(gain.intervals.f1),
          only_if(scores.incidents < predict::kFewIncidents, " So few cases prove little."))};
}

io::Answer worth_it(const Evaluation& evaluation) {
  const std::string_view name = name_of(evaluation.best_predictor);
  const predict::HeadlineScore& scores = evaluation.best();
  const predict::ShownScore& judged = evaluation.judged(evaluation.best_predictor);
  if (scores.true_warnings == 0) return {kWorthIt, "No", "No warning came true."};
  const double false_per_day = scores.false_warnings_per_day;
  const Phrase burden = say(
      "A true warning comes about {} ahead. {}",
      duration_in_words(scores.lead_times.value().median_seconds),
      false_per_day == 0 ? "None was false."
                         : "A false one comes " + every(in_seconds(kDay) / false_per_day) + ".");
  const bool mostly_true = judged.precision >= 0.5 && wins(evaluation);
  const auto& checkpoints = evaluation.checkpoints;
  if (!checkpoints) {
    return {kWorthIt,
            mostly_true        ? "Yes, most come true"
            : wins(evaluation) ? Phrase("Only as a hint")
                               : "No",
            burden};
  }
  const double saving = checkpoints->predictors.at(name).saving.value();
  const Phrase effect =
      std::abs(saving) < kNegligibleSaving
          ? "about as much time as"
          : say("{} {} time than", percent(std::abs(saving)), saving > 0 ? "less" : "more");
  return {kWorthIt,
          saving >= kWorthwhileSaving   ? "Yes, for checkpoints"
          : mostly_true                 ? "Only as alerts"
          : saving >= kNegligibleSaving ? Phrase("Hardly")
                                        : "No",
          say("A job that fills the machine and also checkpoints at each warning would "
              "have lost {} with periodic checkpoints alone. {}",
              effect, burden)};
}

Phrase headline_ending(const Evaluation& evaluation, const Phrase& targets) {
  if (!wins(evaluation)) return ", and no predictor clearly beats a simple baseline";
  const predict::ShownScore& scores = evaluation.judged(evaluation.best_predictor);
  return say(", and {} of its {} can be foreseen", percent(scores.recall), targets);
}

}  // namespace

void describe_prediction(const LogView& log, io::Verdict& verdict, Json& figures) {
  const std::size_t incidents = log.timeline.incidents().size();
  const auto mined = find_learnt_result(log.timeline, kRulesResult).find<predict::MinedRules>();
  if (mined && incidents > 0) figures["rules"] = rule_figures(*mined, log.names);

  const io::ResultFile file = find_learnt_result(log.timeline, kEvaluationResult);
  const std::optional<Evaluation> evaluation = file.find<Evaluation>();
  if (!evaluation) {
    return leave_open(
        verdict,
        incidents < predict::kFolds
            ? say("Testing a predictor takes at least {} incidents, and this log has {}.",
                  predict::kFolds, incidents)
            : "The log has not been evaluated as it now is. Run “rasmine evaluate” on the store, "
              "and make the report again.");
  }
  figures["evaluation"] = evaluation_figures(*evaluation, log.names);
  figures["warnings"] = warning_figures(file.open(), name_of(evaluation->best_predictor), log.bins);
  const Phrase targets = targets_of(*evaluation, log.names);
  verdict.headline += headline_ending(*evaluation, targets);
  verdict.answers.push_back(how_well(*evaluation, targets));
  verdict.answers.push_back(worth_it(*evaluation));
}

}  // namespace rasmine::stages::report
