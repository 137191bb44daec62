#include "stages/jobs/train_jobs.hpp"

#include <fmt/core.h>

#include "io/model/job_model.hpp"
#include "io/model/model_file.hpp"
#include "mpi/memory_check.hpp"
#include "stages/jobs/evaluate_jobs.hpp"
#include "stages/jobs/ingest_jobs.hpp"
#include "stages/jobs/job_replay.hpp"

namespace rasmine::stages {
namespace {

using jobs::FailureKind;

constexpr std::uint64_t kLeastLimitCases = 20;

JobReplayOptions replay_for_training(const Context& context, const io::BelievedJobs& store,
                                     const TrainJobsOptions& options,
                                     std::vector<FailureKind> targets) {
  const Micros time = options.until.value_or(store.info().last_event + 1);
  const bool is_history = options.method == jobs::Method::kHistory;
  const std::uint64_t end = store.rows_before(time);
  const std::uint64_t first =
      is_history ? jobs::first_history_row(end)
                 : store.rows_before(time - options.learning.settings.train_window);
  dist::require_memory(context, training_bytes(options.method, end - first, 0),
                       "the jobs that the model trains on", "shorten --train-window");
  targets.push_back(FailureKind::kFailed);
  return {.targets = std::move(targets),
          .until = time,
          .first_row = first,
          .first_sampled_row = is_history ? first : end,
          .counts_advice = true,
          .saves = true};
}

std::uint64_t cases_of(const io::JobStoreInfo& info, FailureKind target) {
  const auto found = info.states.find(state_of(target));
  return found == info.states.end() ? 0 : found->second;
}

}  // namespace

std::vector<FailureKind> common_limits(const io::JobStoreInfo& info) {
  std::vector<FailureKind> targets{FailureKind::kTimeout, FailureKind::kOutOfMemory};
  std::erase_if(targets,
                [&](FailureKind target) { return cases_of(info, target) < kLeastLimitCases; });
  return targets;
}

void require_cases(const io::JobStoreInfo& info, FailureKind target) {
  if (target == FailureKind::kFailed || cases_of(info, target) > 0) return;
  throw InputError(fmt::format("no job ended in {}, so there is nothing to learn --outcome {} from",
                               state_of(target), name_of(target)));
}

void note_absent_states(const Context& context, const io::JobStoreInfo& info,
                        const JobLearning& learning) {
  for (const std::string& state : learning.failed_states) {
    if (info.states.contains(state)) continue;
    context.notice(fmt::format("no job is in the failed state {}", state));
  }
}

std::optional<TrainedJobs> train_jobs(Context& context, const TrainJobsOptions& options,
                                      SharedReplay shared) {
  StageTimer timer(context, "jobs train");
  if (!shared) shared = std::make_shared<JobReplay>(context, options.store, options.learning);
  JobReplay& replay = *shared;
  const io::JobStoreInfo& info = replay.info();
  if (!options.follows_evaluation) {
    note_outliers(context, replay.jobs());
    note_absent_states(context, info, options.learning);
    note_other_job_settings(context, options.store, info, options.learning);
  }
  if (context.comm.is_root()) {
    io::check_model_replaceable(options.model_file, io::kJobModelKind, info.origin, options.force);
  }
  context.comm.vote();
  if (options.outcome) require_cases(info, *options.outcome);
  std::vector<FailureKind> limits =
      options.outcome ? std::vector{*options.outcome} : common_limits(info);
  std::erase(limits, FailureKind::kFailed);
  if (!replay.has_run()) replay.run(replay_for_training(context, replay.jobs(), options, limits));

  auto& [count, forest] = replay.forest(FailureKind::kFailed, options.method);
  if (count.jobs == 0) return std::nullopt;
  jobs::JobModel model;
  model.method = options.method;
  model.encoding = options.learning.encoding(info);
  model.min_precision = options.learning.min_precision;
  model.timezone = info.timezone;
  model.threshold = flag_threshold(model.method, count.jobs, count.failed);
  model.forest = std::move(forest);
  TrainedJobs trained{.model = options.model_file,
                      .method = model.method,
                      .jobs = count.jobs,
                      .failed = count.failed,
                      .trees = model.forest.trees.size(),
                      .threshold = model.threshold,
                      .history_until = {},
                      .simulated = info.simulated};
  for (const FailureKind target : limits) {
    TrainedForest& limit = replay.forest(target, model.method);
    if (limit.count.jobs == 0 || (!options.outcome && limit.count.failed < kLeastLimitCases)) {
      continue;
    }
    trained.outcomes.add(name_of(target), limit.count);
    model.limits.push_back({target, std::move(limit.forest)});
  }
  const std::size_t trees = tree_count(model.method, options.learning.settings);
  timer.add_work(dist::share_of(context.comm, trees).size() * (model.limits.size() + 1));
  replay.save(model);
  io::write_job_model(context.comm, options.model_file, model, info.origin);
  trained.history_until = {model.history.until};
  return trained;
}

}  // namespace rasmine::stages
