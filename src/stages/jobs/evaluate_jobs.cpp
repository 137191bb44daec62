#include "stages/jobs/evaluate_jobs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/store/site_zone.hpp"
#include "kernels/jobs/limit_features.hpp"
#include "stages/jobs/ingest_jobs.hpp"
#include "stages/jobs/model_gain.hpp"
#include "stages/jobs/run_backtest.hpp"
#include "stages/option_changes.hpp"

namespace rasmine::stages {
namespace {

using jobs::Method;

constexpr std::uint32_t kEvaluationMethod = 7;
// By target.
constexpr std::array<io::ResultKind, 3> kJobEvaluations{
    {{"job-evaluation", "jobs evaluate", kEvaluationMethod, "jobs_fingerprint"},
     {"timeout-evaluation", "jobs evaluate --outcome timeout", kEvaluationMethod,
      "jobs_fingerprint"},
     {"memory-evaluation", "jobs evaluate --outcome out-of-memory", kEvaluationMethod,
      "jobs_fingerprint"}}};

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
  if (settings.target != jobs::Target::kFailed) given.outcome = settings.target;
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

std::vector<JobFeatureShare> ranked_features(jobs::Target target,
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

JobEvaluation evaluation_of(const EvaluateJobsOptions& options, const io::JobStoreInfo& info,
                            const jobs::BacktestPlan& plan, const BacktestFindings& findings) {
  const jobs::Confusion any = findings.scorecards[0].confusion();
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
  result.workload = findings.workload;
  result.importance = ranked_features(plan.settings.target, findings.importance);
  if (any.jobs() == 0) {
    result.not_evaluated = why_not_evaluated(info, plan);
  } else {
    add_scores(options, info, plan, findings.scorecards, result);
    result.advice = findings.advice;
    result.over_baseline = gain_over_baseline(result);
  }
  return result;
}

}  // namespace

io::ResultFile job_evaluation_file(const std::filesystem::path& store, const io::JobStoreInfo& info,
                                   jobs::Target target) {
  return {store, kJobEvaluations[static_cast<std::size_t>(target)], trace_fingerprint(store, info)};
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

JobEvaluation evaluate_jobs(Context& context, const EvaluateJobsOptions& options) {
  mpi::Communicator& comm = context.comm;
  StageTimer timer(context, "jobs evaluate");
  const io::JobStore store(options.store);
  const io::BelievedJobs believed(store);
  note_outliers(context, believed);
  note_absent_states(context, store.info(), options.learning);
  require_cases(store.info(), options.learning.settings.target);
  const io::ResultFile file =
      job_evaluation_file(options.store, store.info(), options.learning.settings.target);
  io::Json settings = io::to_json(settings_of(options));
  // The zone counts as an option and not as input, so a result in another zone still opens.
  if (const io::TimeZone zone = io::site_zone(options.store); !zone.is_utc()) {
    settings["timezone"] = zone.name();
  }
  if (file.is_current(comm, settings)) {
    JobEvaluation stored = comm.is_root() ? file.read<JobEvaluation>() : JobEvaluation();
    if (!stored.not_evaluated) {
      context.notice("these jobs were already evaluated with these options; showing that result");
    }
    return stored;
  }
  const JobTrace trace(context, options.store, believed);
  const auto writer = file.begin(comm, settings);
  StringTable names;
  for (const Method method : options.models) {
    if (comm.is_root()) names.push_back(name_of(method));
  }
  writer->queue_strings("models", names);
  const jobs::BacktestPlan plan = plan_of(believed.info(), options);
  const BacktestFindings findings = run_backtest(context, trace, options, plan, *writer);
  timer.add_work(findings.trees_grown);
  JobEvaluation result;
  if (comm.is_root()) result = evaluation_of(options, believed.info(), plan, findings);
  result.jobs = store.info().jobs;
  io::ResultFile::commit(*writer, result);
  return result;
}

LimitEvaluations evaluate_limits(Context& context, EvaluateJobsOptions options) {
  LimitEvaluations all;
  if (std::ranges::count(options.models, Method::kHistory) == 0) return all;
  options.models = {Method::kLastOutcome, Method::kHistory};
  options.ablation = false;
  options.learning.failed_states = JobLearning().failed_states;
  for (const jobs::Target target : common_limits(io::JobStore(options.store).info())) {
    options.learning.settings.target = target;
    const JobEvaluation evaluation = evaluate_jobs(context, options);
    if (evaluation.models.empty()) continue;
    LimitEvaluation& shown =
        all.outcomes.add(name_of(target), {evaluation.tested_jobs, evaluation.tested_failed, {}});
    for (const auto& [name, scores] : evaluation.models) shown.models.add(name, scores);
  }
  return all;
}

}  // namespace rasmine::stages
