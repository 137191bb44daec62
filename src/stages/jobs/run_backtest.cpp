#include "stages/jobs/run_backtest.hpp"

#include "kernels/jobs/backtest_schedule.hpp"
#include "mpi/dataflow.hpp"
#include "stages/jobs/job_memory.hpp"
#include "stages/jobs/job_replay.hpp"
#include "stages/jobs/window_scorer.hpp"
#include "stages/jobs/workload_survey.hpp"

namespace rasmine::stages {
namespace {

using jobs::Method;
using jobs::WindowCount;

void count_in(std::vector<WindowCount>& counts, const WindowCount& more) {
  if (counts.empty() || counts.back().start != more.start) counts.push_back({more.start, 0});
  counts.back().jobs += more.jobs;
}

// Reads only the submit times, so that what will not fit is refused at once.
jobs::BacktestSchedule schedule_of(Context& context, const io::BelievedJobs& store,
                                   const jobs::BacktestPlan& plan) {
  mpi::Communicator& comm = context.comm;
  const mpi::Share share = dist::share_of(comm, store.info().jobs);
  std::vector<WindowCount> counts;
  Micros start = 0, end = INT64_MIN;
  store.scan_submit_times(share.begin, share.end, [&](Micros submit) {
    if (submit >= end) end = (start = plan.window_of(submit)) + plan.test_window;
    count_in(counts, {start, 1});
  });
  for (const std::vector<WindowCount>& theirs : comm.all_gather(std::exchange(counts, {}))) {
    for (const WindowCount& count : theirs) count_in(counts, count);
  }
  // Mostly as JSON, and when the training jobs are gone.
  require_learning_memory(context, counts.size() * 1024 * (1 + plan.learners.size()),
                          kTrainingShare, "the scores of all test windows",
                          "lengthen --test-window");
  jobs::BacktestSchedule schedule(plan, std::move(counts), comm.size());
  require_learning_memory(context, schedule.most_bytes(), kTrainingShare,
                          "the jobs of a test window and those that the models train on",
                          plan.uses_train_window() ? "shorten --train-window or --test-window"
                                                   : "shorten --test-window");
  return schedule;
}

// Gives `backtest` the jobs of its share. Ranks replay the trace in step but test different periods
// of it, so in between the jobs wait on disk.
class BacktestFeeder {
 public:
  BacktestFeeder(Context& context, jobs::Backtest& backtest)
      : context_(context), backtest_(backtest), jobs_(context), samples_(context) {}

  void add(const ReplayedJobs& replayed) {
    if (context_.comm.size() == 1) return feed(replayed);
    jobs_.write(replayed.first_row, replayed.jobs);
    samples_.write(replayed.first_row, replayed.samples);
  }

  // Collective.
  void finish(const jobs::BacktestShare& share) {
    constexpr std::uint64_t kRowsAtOnce = 1024;
    if (context_.comm.size() == 1) return;
    jobs_.close();
    samples_.close();
    Progress progress(context_, "evaluating jobs");
    ReplayedJobs replayed;
    for (std::uint64_t row = share.first_row; row < share.end_row; row += kRowsAtOnce) {
      const std::uint64_t end = std::min(row + kRowsAtOnce, share.end_row);
      replayed.first_row = row;
      jobs_.read(row, end, replayed.jobs);
      samples_.read(std::clamp(share.first_sampled_row, row, end), end, replayed.samples);
      feed(replayed);
      progress.update(end - share.first_row, share.end_row - share.first_row);
    }
  }

 private:
  void feed(const ReplayedJobs& replayed) {
    for_each_replayed(replayed, std::bind_front(&jobs::Backtest::add, &backtest_));
  }

  Context& context_;
  jobs::Backtest& backtest_;
  SpilledRows<jobs::LearnerJob> jobs_;
  SpilledRows<jobs::HistorySample> samples_;
};

void replay_trace(Context& context, const JobTrace& trace, const EvaluateJobsOptions& options,
                  const jobs::BacktestPlan& plan, BacktestFeeder& feeder,
                  BacktestFindings& findings) {
  const io::JobStoreInfo& info = trace.info();
  const bool advises = plan.uses(Method::kHistory) && plan.settings.target == jobs::Target::kFailed;
  jobs::AdviceRecord advice(plan.first_test, kNever);
  WorkloadSurvey survey(context, options.store);
  JobReplay replay(context, trace,
                   {.encoding = options.learning.encoding(info),
                    .keeps_history = plan.uses(Method::kHistory) || plan.uses(Method::kLastOutcome),
                    .history_delay = plan.settings.history_delay,
                    .first_sampled_row = plan.uses(Method::kHistory) ? 0 : info.jobs,
                    .end_row = info.jobs,
                    .visit = std::bind_front(&WorkloadSurvey::add, &survey),
                    .advice = advises ? &advice : nullptr});
  Progress progress(context, context.comm.size() == 1 ? "evaluating jobs" : "replaying jobs");
  while (const ReplayedJobs* replayed = replay.next_round()) {
    feeder.add(*replayed);
    progress.update(replayed->first_row, info.jobs);
  }
  findings.workload = survey.finish();
  if (!advises) return;
  gather_advice_record(context.comm, advice);
  findings.advice = advice.scores(options.learning.min_precision);
}

// Only what their importance depends on is kept of the trees.
trees::Forest final_forest(const jobs::RecentJobs& recent, const io::JobStoreInfo& info,
                           trees::TreeRange range) {
  trees::Forest forest;
  if (range.count == 0) return forest;
  const Micros time = info.last_event + 1;
  const jobs::TrainingTask task = recent.training_task(
      {Method::kHistory, info.learnt_fields()}, recent.training_jobs(Method::kHistory, time), time);
  for (std::size_t number = range.first; number < range.first + range.count; ++number) {
    forest.trees.emplace_back().gini_decrease =
        grow_forest(task.set, task.options, {number, 1}).trees[0].gini_decrease;
  }
  return forest;
}

}  // namespace

BacktestFindings run_backtest(Context& context, const JobTrace& trace,
                              const EvaluateJobsOptions& options, const jobs::BacktestPlan& plan,
                              io::ColumnWriter& writer) {
  mpi::Communicator& comm = context.comm;
  const io::BelievedJobs& store = trace.jobs();
  const jobs::BacktestSchedule schedule = schedule_of(context, store, plan);
  const jobs::BacktestShare share = schedule.share(comm.rank());
  WindowScorer scorer(context, plan.learners.size(),
                      static_cast<int>(schedule.scorer_of_first_window(comm.rank())));
  BacktestFindings findings;
  {
    jobs::Backtest backtest(plan, share, std::bind_front(&WindowScorer::add, &scorer));
    BacktestFeeder feeder(context, backtest);
    replay_trace(context, trace, options, plan, feeder, findings);
    feeder.finish(share);
    const trees::Forest own =
        final_forest(backtest.recent(), store.info(), schedule.final_trees(comm.rank()));
    findings.importance = gather_forest(comm, own).importance();
    findings.trees_grown = backtest.trees_grown();
  }
  findings.scorecards = scorer.finish();
  std::vector<std::string_view> names;
  for (const Method method : options.models) names.push_back(name_of(method));
  scorer.write(writer, store, names);
  return findings;
}

}  // namespace rasmine::stages
