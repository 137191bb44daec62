#include "stages/jobs/model_gain.hpp"

namespace rasmine::stages {
namespace {

std::vector<jobs::Confusion> confusion_by_day(const JobEvaluation& evaluation, jobs::Method model) {
  std::vector<jobs::Confusion> days;
  for (const JobTestDay& day : evaluation.days) {
    const jobs::WindowScores& flags = day.models.at(name_of(model));
    days.push_back({flags.tp, flags.fp, day.jobs - day.failed - flags.fp, day.failed - flags.tp});
  }
  return days;
}

double pooled_s1(const std::vector<jobs::Confusion>& days, std::span<const std::size_t> drawn) {
  jobs::Confusion sum;
  for (const std::size_t day : drawn) sum.add(days[day]);
  return sum.scores().s1;
}

}  // namespace

jobs::Method featured_model(const JobEvaluation& evaluation) {
  for (const jobs::Method model :
       {jobs::Method::kHistory, jobs::Method::kForest, jobs::Method::kTree}) {
    if (evaluation.models.find(name_of(model)) != nullptr) return model;
  }
  return jobs::Method::kLastOutcome;
}

IfPresent<ModelGain> gain_over_baseline(const JobEvaluation& evaluation) {
  constexpr jobs::Method kBaseline = jobs::Method::kLastOutcome;
  const jobs::Method model = featured_model(evaluation);
  const jobs::MethodScores* baseline = evaluation.models.find(name_of(kBaseline));
  const bool has_both =
      evaluation.tested_failed > 0 && evaluation.tested_failed < evaluation.tested_jobs;
  if (model == kBaseline || baseline == nullptr || !has_both) return {};
  ModelGain gain{model, evaluation.models.at(name_of(model)).s1 - baseline->s1};
  if (evaluation.days.size() < kFewestBlocksToCompare) return gain;
  const auto own = confusion_by_day(evaluation, model);
  const auto other = confusion_by_day(evaluation, kBaseline);
  gain.s1_interval = bootstrap_interval(own.size(), [&](std::span<const std::size_t> drawn) {
    return pooled_s1(own, drawn) - pooled_s1(other, drawn);
  });
  gain.standing = standing_of(gain.s1, *gain.s1_interval, kScoreMargin);
  return gain;
}

}  // namespace rasmine::stages
