#include "stages/jobs/evaluate_jobs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/store/manifest_file.hpp"
#include "io/store/segment_folder.hpp"
#include "stages/jobs/ingest_jobs.hpp"
#include "stages/jobs/run_backtest.hpp"
#include "stages/option_changes.hpp"

namespace rasmine::stages {
namespace {

using jobs::Method;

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

JobEvaluationSettings settings_of(const EvaluateJobsOptions& options) {
  const jobs::LearnerSettings& settings = options.learning.settings;
  JobEvaluationSettings given{.models = options.models,
                              .trees = settings.trees,
                              .train_window = format_duration(settings.train_window),
                              .test_window = format_duration(options.test_window),
                              .history_delay = format_duration(settings.history_delay),
                              .failed_states = options.learning.failed_states,
                              .seed = settings.seed,
                              .ablation = options.ablation};
  if (settings.target != jobs::FailureKind::kFailed) given.outcome = settings.target;
  if (options.learning.min_precision != jobs::kDefaultMinPrecision) {
    given.min_precision = options.learning.min_precision;
  }
  return given;
}

// The learners, under the names of their features.
ByName<jobs::Learner> ablation_of(const EvaluateJobsOptions& options, jobs::OptionalFields fields) {
  ByName<jobs::Learner> steps;
  for (const Method method : options.models) {
    if (!options.ablation || (method != Method::kTree && method != Method::kForest)) continue;
    const jobs::OptionalFields without_path = fields & ~jobs::kWorkdir;
    steps.add("four", {method, without_path & ~(jobs::kName | jobs::kTextName)});
    if ((fields & jobs::kName) != 0) steps.add("+name", {method, without_path});
    if ((fields & jobs::kWorkdir) != 0) steps.add("+path", {method, fields});
  }
  return steps;
}

// Its learners are the options' models, and then the others of the ablation.
jobs::BacktestPlan plan_of(const io::JobStoreInfo& info, const EvaluateJobsOptions& options) {
  std::vector<jobs::Learner> learners;
  for (const Method method : options.models) learners.push_back({method, info.learnt_fields()});
  for (const auto& [features, learner] : ablation_of(options, info.learnt_fields())) {
    if (std::ranges::count(learners, learner) == 0) learners.push_back(learner);
  }
  const jobs::LearnerSettings& settings = options.learning.settings;
  const Micros first_test = info.submitted.first / kDay * kDay + settings.train_window;
  return {learners, settings, first_test, options.test_window};
}

void add_scores(const EvaluateJobsOptions& options, const io::JobStoreInfo& info,
                const jobs::BacktestPlan& plan, const std::vector<jobs::Scorecard>& scorecards,
                JobEvaluation& result) {
  for (const auto& [start, confusion, scores] : scorecards[0].windows) {
    result.days.push_back({{start}, confusion.jobs(), confusion.failed(), {}});
  }
  for (std::size_t i = 0; i < options.models.size(); ++i) {
    const std::string_view name = name_of(options.models[i]);
    result.models.add(name, scorecards[i].scores());
    for (std::size_t day = 0; day < result.days.size(); ++day) {
      result.days[day].models.add(name, scorecards[i].windows[day].scores);
    }
  }
  for (const auto& [features, learner] : ablation_of(options, info.learnt_fields())) {
    const auto index = std::ranges::find(plan.learners, learner) - plan.learners.begin();
    result.ablation.push_back({{learner.method, features}, scorecards[index].scores()});
  }
}

std::vector<JobFeatureShare> ranked_features(jobs::FailureKind target,
                                             const std::vector<double>& shares) {
  std::vector<JobFeatureShare> rows;
  for (std::size_t feature = 0; feature < shares.size(); ++feature) {
    if (shares[feature] > 0) rows.push_back({feature_name(target, feature), shares[feature]});
  }
  std::ranges::stable_sort(rows, std::greater{}, &JobFeatureShare::share);
  return rows;
}

std::string why_not_evaluated(const io::JobStoreInfo& info, const jobs::BacktestPlan& plan) {
  if (info.submitted.last >= plan.first_test) {
    return fmt::format(
        "no job submitted from {} on completed or failed, so there is nothing to score",
        format_time(plan.first_test));
  }
  return fmt::format(
      "too few days to evaluate: the jobs span {}, and the first {} only train the models; "
      "ingest a longer history, or shorten --train-window",
      format_duration(info.submitted.last - info.submitted.first),
      format_duration(plan.settings.train_window));
}

JobReplay& opened(SharedReplay& replay, Context& context, const EvaluateJobsOptions& options) {
  if (!replay) replay = std::make_shared<JobReplay>(context, options.store, options.learning);
  return *replay;
}

bool scores_advice(const jobs::BacktestPlan& plan) {
  return plan.uses(Method::kHistory) && plan.settings.target == jobs::FailureKind::kFailed;
}

// A shared replay serves the later evaluations of a run and its training too.
JobReplayOptions replay_for_evaluation(const io::BelievedJobs& store,
                                       const jobs::BacktestPlan& plan, bool is_shared) {
  const io::JobStoreInfo& info = store.info();
  const bool tests = info.submitted.last >= plan.first_test;
  std::uint64_t first_sampled = is_shared ? jobs::first_history_row(info.jobs) : info.jobs;
  if (plan.uses(Method::kHistory)) {
    first_sampled = jobs::first_history_row(tests ? store.rows_before(plan.first_test) : info.jobs);
  }
  std::vector targets{plan.settings.target};
  if (is_shared) (targets = common_limits(info)).push_back(jobs::FailureKind::kFailed);
  return {.targets = std::move(targets),
          .until = info.last_event + 1,
          .first_row = tests ? 0 : first_sampled,
          .first_sampled_row = first_sampled,
          .keeps_history = first_sampled < info.jobs || plan.uses(Method::kLastOutcome),
          .counts_workload = true,
          .counts_advice = is_shared || scores_advice(plan),
          .first_test = plan.first_test,
          .saves = is_shared};
}

// Of the jobs, and of the log if they name their nodes: victims change with it.
std::uint64_t trace_fingerprint(const std::filesystem::path& store, const io::JobStoreInfo& info) {
  if ((info.fields & jobs::kNodeList) == 0 || !io::has_log_store(store)) return info.fingerprint;
  return combine_hashes(info.fingerprint, io::share_store_manifest(store)->fingerprint());
}

// `scorecards` is empty if no job was submitted late enough to be tested.
JobEvaluation evaluation_of(const EvaluateJobsOptions& options, const JobReplay& replay,
                            const jobs::BacktestPlan& plan,
                            const std::vector<jobs::Scorecard>& scorecards) {
  const io::JobStoreInfo& info = replay.info();
  const jobs::Confusion any = scorecards.empty() ? jobs::Confusion() : scorecards[0].confusion();
  JobEvaluation result;
  result.states = info.states;
  result.simulated = info.simulated;
  result.first_submit = {info.submitted.first};
  result.last_submit = {info.submitted.last};
  result.options = settings_of(options);
  result.first_test = {plan.first_test};
  result.tested_jobs = any.jobs();
  result.tested_failed = any.failed();
  result.tested_failed_node_hours = jobs::node_hours(any.failed_node_seconds);
  result.workload = replay.workload(plan.settings.target);
  if (any.jobs() == 0) {
    result.not_evaluated = why_not_evaluated(info, plan);
  } else {
    add_scores(options, info, plan, scorecards, result);
    if (scores_advice(plan)) result.advice = replay.advice().scores(options.learning.min_precision);
    result.over_baseline = gain_over_baseline(result);
  }
  return result;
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

io::ResultFile job_evaluation_file(const std::filesystem::path& store, const io::JobStoreInfo& info,
                                   jobs::FailureKind target) {
  return {store, io::kBacktestStages[static_cast<std::size_t>(target)],
          trace_fingerprint(store, info)};
}

std::string tested_jobs_column(std::size_t part, std::string_view name) {
  return fmt::format("parts/{}/{}", part, name);
}

void note_other_job_settings(const Context& context, const std::filesystem::path& store,
                             const io::JobStoreInfo& info, const JobLearning& learning) {
  if (!context.comm.is_root()) return;
  const auto stored = job_evaluation_file(store, info).find_if_sound<JobEvaluation>();
  if (!stored) return;
  const JobEvaluationSettings& before = stored->options;
  const JobEvaluationSettings now = settings_of(
      {store, before.models, learning, parse_duration(before.test_window), before.ablation});
  note_option_changes(context, "jobs evaluate", io::to_json(before), io::to_json(now));
}

JobEvaluation evaluate_jobs(Context& context, const EvaluateJobsOptions& options,
                            SharedReplay* shared) {
  mpi::Communicator& comm = context.comm;
  StageTimer timer(context, "jobs evaluate");
  SharedReplay own;
  JobReplay& replay = opened(shared != nullptr ? *shared : own, context, options);
  const io::JobStoreInfo& stored_info = replay.store().info();
  const jobs::FailureKind target = options.learning.settings.target;
  note_outliers(context, replay.jobs());
  note_absent_states(context, stored_info, options.learning);
  require_cases(stored_info, target);
  const io::ResultFile file = job_evaluation_file(options.store, stored_info, target);
  io::Json settings = io::to_json(settings_of(options));
  // The zone counts as an option and not as input, so a result in another zone still opens.
  if (!replay.zone().is_utc()) settings["timezone"] = replay.zone().name();
  const auto compute = [&](io::ResultFile::Output& output) {
    const jobs::BacktestPlan plan = plan_of(replay.info(), options);
    std::optional<jobs::BacktestShare> share;
    if (replay.info().submitted.last >= plan.first_test) {
      share = share_backtest(context, replay.jobs(), plan);
    }
    if (!replay.has_run())
      replay.run(replay_for_evaluation(replay.jobs(), plan, shared != nullptr));
    StringTable names;
    for (const Method method : options.models) {
      if (comm.is_root()) names.push_back(name_of(method));
    }
    output.file().queue_strings("models", names);
    std::vector<jobs::Scorecard> scorecards;
    if (share)
      scorecards =
          run_backtest(context, replay, plan, *share, options.models, output.file(), timer);
    JobEvaluation result;
    if (comm.is_root()) result = evaluation_of(options, replay, plan, scorecards);
    if (plan.uses(Method::kHistory)) {
      result.importance =
          ranked_features(target, replay.forest(target, Method::kHistory).forest.importance());
    }
    result.jobs = stored_info.jobs;
    return result;
  };
  if (auto computed = file.refresh(comm, settings, compute)) return *std::move(computed);
  JobEvaluation stored = comm.is_root() ? file.read<JobEvaluation>() : JobEvaluation();
  if (!stored.not_evaluated) {
    context.notice("these jobs were already evaluated with these options; showing that result");
  }
  return stored;
}

LimitEvaluations evaluate_limits(Context& context, EvaluateJobsOptions options,
                                 SharedReplay& shared) {
  LimitEvaluations all;
  if (std::ranges::count(options.models, Method::kHistory) == 0) return all;
  const JobReplay& replay = opened(shared, context, options);
  options.models = {Method::kLastOutcome, Method::kHistory};
  options.ablation = false;
  options.learning.failed_states = JobLearning().failed_states;
  for (const jobs::FailureKind target : common_limits(replay.info())) {
    options.learning.settings.target = target;
    const JobEvaluation evaluation = evaluate_jobs(context, options, &shared);
    if (evaluation.models.empty()) continue;
    LimitEvaluation& shown =
        all.outcomes.add(name_of(target), {evaluation.tested_jobs, evaluation.tested_failed, {}});
    for (const auto& [name, scores] : evaluation.models) shown.models.add(name, scores);
  }
  return all;
}

}  // namespace rasmine::stages
