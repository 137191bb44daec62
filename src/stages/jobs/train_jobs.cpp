#include "stages/jobs/train_jobs.hpp"

#include <fmt/core.h>

#include "io/jobs/job_store.hpp"
#include "io/model/job_model.hpp"
#include "io/model/model_file.hpp"
#include "kernels/jobs/backtest_schedule.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/serialize.hpp"
#include "stages/jobs/evaluate_jobs.hpp"
#include "stages/jobs/ingest_jobs.hpp"
#include "stages/jobs/job_memory.hpp"
#include "stages/jobs/job_replay.hpp"

namespace rasmine::stages {
namespace {

using jobs::Target;

constexpr std::uint64_t kLeastLimitCases = 20;

// Replays the jobs submitted before `time`. Every rank gets those that the method trains on. Of a
// replay of failures, the root's model gets the histories and the record of the advice.
jobs::RecentJobs replay_until(Context& context, const JobTrace& trace, const JobLearning& learning,
                              Micros time, jobs::JobModel& model) {
  mpi::Communicator& comm = context.comm;
  const io::BelievedJobs& store = trace.jobs();
  const jobs::LearnerSettings& settings = learning.settings;
  const bool is_history = model.method == jobs::Method::kHistory;
  const bool is_of_failures = settings.target == Target::kFailed;
  const std::uint64_t end = store.rows_before(time);
  const std::uint64_t first =
      is_history ? end - std::min<std::uint64_t>(end, jobs::RecentJobs::kHistoryJobs)
                 : store.rows_before(time - settings.train_window);
  require_learning_memory(context, training_bytes(model.method, end - first, 0), kTrainingShare,
                          "the jobs that the model trains on", "shorten --train-window");
  jobs::AdviceRecord advice(kNever, time);
  JobReplay replay(context, trace,
                   {.encoding = learning.encoding(trace.info()),
                    .keeps_history = is_history || is_of_failures,
                    .history_delay = settings.history_delay,
                    .first_sampled_row = is_history ? first : end,
                    .end_row = end,
                    .advice = is_of_failures ? &advice : nullptr});
  jobs::RecentJobs recent(settings, !is_history);
  while (const ReplayedJobs* replayed = replay.next_round()) {
    const std::uint64_t after = replayed->first_row + replayed->jobs.size();
    const auto wanted =
        std::span(replayed->jobs).last(after - std::clamp(first, replayed->first_row, after));
    if (!comm.any(!wanted.empty())) continue;
    const auto jobs = comm.all_gather(std::vector(wanted.begin(), wanted.end()));
    const auto samples = comm.all_gather(replayed->samples);
    for (std::size_t rank = 0; rank < jobs.size(); ++rank) {
      for (std::size_t i = 0; i < jobs[rank].size(); ++i) {
        recent.add(jobs[rank][i], is_history ? &samples[rank][i] : nullptr);
      }
    }
  }
  if (!is_of_failures) return recent;
  replay.save(std::min(time, store.info().submitted.last + 1), time, model);
  gather_advice_record(comm, advice);
  const jobs::AdvicePrecisions precisions = advice.precisions();
  model.advice_precisions.assign(precisions.begin(), precisions.end());
  return recent;
}

// This rank's trees. The very first shows whether the forest will fit.
trees::Forest grow_share(Context& context, const jobs::TrainingTask& task, std::size_t trees,
                         std::size_t forests) {
  // As it is grown, sent and written.
  constexpr std::uint64_t kBytesPerNode = 48;
  const mpi::Share share = dist::share_of(context.comm, trees);
  const std::size_t trial = std::min<std::size_t>(share.size(), 1);
  trees::Forest forest = grow_forest(task.set, task.options, {share.begin, trial});
  const std::uint64_t nodes =
      context.comm.sum(trial == 1 && share.begin == 0 ? forest.trees[0].left.size() : 0);
  require_learning_memory(context, nodes * kBytesPerNode * trees * forests, kTrainingShare,
                          "all the model's trees", "lower --trees");
  trees::Forest rest =
      grow_forest(task.set, task.options, {share.begin + trial, share.size() - trial});
  std::ranges::move(rest.trees, std::back_inserter(forest.trees));
  return forest;
}

struct TrainedForest {
  TrainingCount count;
  double threshold = 0;
  // On the root.
  trees::Forest forest;
};

// Nothing if the jobs that it would train on are none, or have fewer than `least_cases` cases.
std::optional<TrainedForest> train_forest(Context& context, const JobTrace& trace,
                                          const JobLearning& learning, Micros time,
                                          std::uint64_t least_cases, jobs::JobModel& model,
                                          StageTimer& timer) {
  TrainedForest trained;
  // The training jobs are gone before the trees are gathered.
  {
    const jobs::RecentJobs recent = replay_until(context, trace, learning, time, model);
    const std::vector<std::size_t> training = recent.training_jobs(model.method, time);
    trained.count = {training.size(), recent.failures_among(training)};
    if (training.empty() || trained.count.failed < least_cases) return std::nullopt;
    trained.threshold = recent.threshold(model.method, training);
    if (model.method != jobs::Method::kLastOutcome) {
      trained.forest = grow_share(
          context, recent.training_task({model.method, model.encoding.fields}, training, time),
          tree_count(model.method, learning.settings), model.limits.size() + 1);
    }
  }
  timer.add_work(trained.forest.trees.size());
  trained.forest = gather_forest(context.comm, std::exchange(trained.forest, {}));
  return trained;
}

std::uint64_t cases_of(const io::JobStoreInfo& info, Target target) {
  const auto found = info.states.find(state_of(target));
  return found == info.states.end() ? 0 : found->second;
}

}  // namespace

std::vector<Target> common_limits(const io::JobStoreInfo& info) {
  std::vector<Target> targets{Target::kTimeout, Target::kOutOfMemory};
  std::erase_if(targets, [&](Target target) { return cases_of(info, target) < kLeastLimitCases; });
  return targets;
}

void require_cases(const io::JobStoreInfo& info, Target target) {
  if (target == Target::kFailed || cases_of(info, target) > 0) return;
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

trees::Forest gather_forest(mpi::Communicator& comm, const trees::Forest& own) {
  trees::Forest forest;
  for (trees::Forest& part : mpi::gather_objects(comm, own)) {
    for (trees::Tree& tree : part.trees) forest.trees.push_back(std::move(tree));
  }
  return forest;
}

std::optional<TrainedJobs> train_jobs(Context& context, const TrainJobsOptions& options) {
  StageTimer timer(context, "jobs train");
  const io::JobStore all(options.store);
  const io::BelievedJobs store(all);
  const io::JobStoreInfo& info = store.info();
  if (!options.follows_evaluation) {
    note_outliers(context, store);
    note_absent_states(context, info, options.learning);
    note_other_job_settings(context, options.store, info, options.learning);
  }
  if (context.comm.is_root()) {
    io::check_model_replaceable(options.model_file, io::kJobModelKind, info.origin, options.force);
  }
  context.comm.vote();
  if (options.outcome) require_cases(info, *options.outcome);
  const JobTrace trace(context, options.store, store);
  const Micros time = options.until.value_or(info.last_event + 1);
  jobs::JobModel model;
  model.method = options.method;
  model.encoding = options.learning.encoding(info);
  model.min_precision = options.learning.min_precision;
  model.timezone = info.timezone;

  TrainedJobs trained{.model = options.model_file,
                      .method = model.method,
                      .history_until = {},
                      .simulated = info.simulated};
  // These come first, so that the root does not hold the saved histories meanwhile.
  for (const Target target :
       options.outcome ? std::vector{*options.outcome} : common_limits(info)) {
    if (target == Target::kFailed) continue;
    JobLearning learning = options.learning;
    learning.settings.target = target;
    std::optional<TrainedForest> limit = train_forest(
        context, trace, learning, time, options.outcome ? 0 : kLeastLimitCases, model, timer);
    if (!limit) continue;
    trained.outcomes.add(name_of(target), limit->count);
    model.limits.push_back({target, std::move(limit->forest)});
  }
  std::optional<TrainedForest> failures =
      train_forest(context, trace, options.learning, time, 0, model, timer);
  if (!failures) return std::nullopt;
  trained.jobs = failures->count.jobs;
  trained.failed = failures->count.failed;
  trained.threshold = model.threshold = failures->threshold;
  model.forest = std::move(failures->forest);
  if (context.comm.is_root()) io::write_job_model(options.model_file, model, info.origin);
  trained.trees = model.forest.trees.size();
  trained.history_until = {model.history.until};
  return trained;
}

}  // namespace rasmine::stages
