#include "stages/predict/earlier_settings.hpp"

#include "stages/option_changes.hpp"
#include "stages/predict/evaluate.hpp"
#include "stages/predict/mine.hpp"

namespace rasmine::stages {

void note_other_settings(const Context& context, const LearningStore& store,
                         const predict::Settings& settings, Earlier earlier) {
  if (!context.comm.is_root()) return;
  const predict::ShownSettings now = shown(settings);
  const auto note = [&](const io::ResultKind& kind) {
    std::optional<predict::PredictionTask> before;
    try {
      before = find_learnt_result(store.timeline(), kind).find<predict::PredictionTask>();
    } catch (const InputError&) {
      // A damaged result has no options to differ from.
    }
    if (!before) return false;
    if (&kind == &kRulesResult) {
      // `mine` has no threshold.
      before->settings.min_precision = now.min_precision;
      before->settings.max_warnings_per_day = now.max_warnings_per_day;
    }
    note_option_changes(context, kind.command, io::to_json(before->settings), io::to_json(now));
    return true;
  };
  if (earlier == Earlier::kMine || !note(kEvaluationResult)) note(kRulesResult);
}

}  // namespace rasmine::stages
