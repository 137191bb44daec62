#include "stages/predict/learning_store.hpp"

#include "io/store/segment_folder.hpp"
#include "stages/nodes/victims.hpp"
#include "stages/option_changes.hpp"
#include "stages/predict/evaluate.hpp"
#include "stages/predict/mine.hpp"

namespace rasmine::stages {

io::ResultFile find_learnt_result(const io::Timeline& timeline, const io::Stage& stage) {
  const std::filesystem::path& store = timeline.paths().store;
  io::ResultFile of_log(store, stage, timeline.fingerprint());
  if (!io::has_job_store(store) || of_log.matches_input()) return of_log;
  return {store, stage, fingerprint_with_jobs(timeline)};
}

LearningStore::LearningStore(Context& context, const std::filesystem::path& store,
                             predict::Target target)
    : timeline_(context.comm, store), fingerprint_(timeline_.fingerprint()) {
  // The jobs can prove a node's return, and so part one outage from the next.
  if (target == predict::Target::kOutage && io::has_job_store(store)) {
    fingerprint_ = fingerprint_with_jobs(timeline_);
  }
  if (target != predict::Target::kJobLoss) return;
  if (const std::optional<std::string> obstacle = obstacle_to_join(store)) {
    throw InputError("--target job-loss needs the jobs and their nodes, but " + *obstacle);
  }
  fingerprint_ = fingerprint_with_jobs(timeline_);
}

void note_other_settings(const Context& context, const LearningStore& store,
                         const predict::Settings& settings, Earlier earlier) {
  if (!context.comm.is_root()) return;
  const predict::ShownSettings now = shown(settings);
  const auto note = [&](const io::Stage& stage) {
    std::optional<predict::PredictionTask> before;
    try {
      before = find_learnt_result(store.timeline(), stage).find<predict::PredictionTask>();
    } catch (const InputError&) {
      // A damaged result has no options to differ from.
    }
    if (!before) return false;
    if (&stage == &io::kMineStage) {
      // `mine` has no threshold.
      before->settings.min_precision = now.min_precision;
      before->settings.max_warnings_per_day = now.max_warnings_per_day;
    }
    note_option_changes(context, stage.command, io::to_json(before->settings), io::to_json(now));
    return true;
  };
  if (earlier == Earlier::kMine || !note(io::kEvaluateStage)) note(io::kMineStage);
}

}  // namespace rasmine::stages
