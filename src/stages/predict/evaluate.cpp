#include "stages/predict/evaluate.hpp"

#include <fmt/core.h>

#include "io/results/result_file.hpp"
#include "stages/predict/learning.hpp"
#include "stages/predict/learning_store.hpp"
#include "stages/predict/replay.hpp"
#include "stages/predict/train.hpp"

namespace rasmine::stages {
namespace {

// Only the root gets the scores.
predict::Evaluation test(SlicedLog& log, const predict::CrossValidation& plan,
                         predict::CheckpointCosts costs, io::ColumnWriter* writer) {
  log.tell_mass_failures_apart();
  const predict::WarningCounts counts = replay(log, plan, writer);
  if (!log.context().comm.is_root()) return {};
  return score_evaluation(log.facts(), plan, counts, costs);
}

}  // namespace

predict::Evaluation evaluate(Context& context, const std::filesystem::path& store,
                             const predict::Settings& settings, const EvaluateOptions& options) {
  StageTimer timer(context, "evaluate");
  const LearningStore opened(context, store, settings.target);
  if (!options.precedes_mine) note_other_settings(context, opened, settings, Earlier::kMine);
  const io::Json inputs{io::to_json(shown(settings)), options.scheme, options.costs.checkpoint,
                        options.costs.restart};
  const auto compute = [&](io::ResultFile::Output& output) {
    SlicedLog log(context, opened.timeline(), settings);
    if (!log.facts().has_folds()) {
      throw TooLittleData(fmt::format(
          "too few {} to evaluate: the log has {}, and at least {} are needed, "
          "one for each fold",
          plural_of(settings.target), log.facts().failures.all().size(), predict::kFolds));
    }
    predict::CrossValidation plan(log.facts(), options.scheme);
    const bool is_forward = options.scheme == predict::Scheme::kForward;
    std::vector<predict::TrainingPeriods> sets = plan.sets;
    if (is_forward) sets.push_back(final_training_set(log.facts(), 0));
    plan.fitted = learn(log, std::move(sets));
    predict::Fitted final_model = is_forward ? std::move(plan.fitted.back()) : predict::Fitted();
    plan.fitted.resize(plan.sets.size());

    predict::Evaluation evaluation = test(log, plan, options.costs, &output.file());
    if (is_forward)
      keep_final_model(output.file(), log, std::move(final_model), evaluation.validation());
    timer.add_work(log.pieces_played());
    return evaluation;
  };
  return opened.result(io::kEvaluateStage).update(context.comm, inputs, compute);
}

predict::Validation validate(SlicedLog& log) {
  predict::CrossValidation plan(log.facts(), predict::Scheme::kForward);
  plan.fitted = learn(log, plan.sets);
  return test(log, plan, {}, nullptr).validation();
}

}  // namespace rasmine::stages
