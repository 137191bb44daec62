#include "stages/jobs/run_backtest.hpp"

#include "mpi/memory_check.hpp"
#include "stages/jobs/evaluate_jobs.hpp"

namespace rasmine::stages {
namespace {

// What some ranks' trees say of a window that a later rank scores.
struct PartialVotes {
  Micros start = kNever;
  std::vector<std::uint64_t> votes;

  void add_to(Micros window, std::vector<std::uint64_t>& sums) const {
    for (std::size_t i = 0; window == start && i < votes.size(); ++i) sums.at(i) += votes[i];
  }
  // Keeps those of the last window.
  void merge(PartialVotes& later) {
    if (later.start == kNever) return;
    add_to(later.start, later.votes);
    *this = std::move(later);
  }

  RASMINE_FIELDS(start, votes)
};

// Scores the windows that the ranks have tested, each on the last rank that had a part in it.
class WindowScorer {
 public:
  WindowScorer(Context& context, std::size_t learners)
      : comm_(context.comm), learners_(learners), tested_(context) {}

  // This rank's windows, in order.
  void add(const jobs::WindowTask& task, jobs::TestedWindow&& window) {
    if (!task.ends_here) {
      unfinished_ = {window.start, std::move(window.votes)};
    } else if (!first_) {
      first_ = std::move(window);
    } else {
      score(window);
    }
  }

  // Collective. One for each learner, on the root.
  std::vector<jobs::Scorecard> finish() {
    const auto earlier = dist::exclusive_scan(comm_, std::move(unfinished_), &PartialVotes::merge);
    if (first_) {
      earlier.add_to(first_->start, first_->votes);
      score(*std::exchange(first_, std::nullopt));
    }
    tested_.close();
    const mpi::Share share = dist::share_of(comm_, learners_);
    std::vector<jobs::ProbabilitySummary> summaries;
    for (std::size_t i = share.begin; i < share.end; ++i) summaries.push_back(summarise(i));
    summaries = dist::flattened(comm_.gather(summaries));
    std::vector<jobs::ScoredWindow> windows = dist::flattened(comm_.gather(scored_));
    std::ranges::stable_sort(windows, {}, &jobs::ScoredWindow::start);
    const std::vector<jobs::TradeOff> trade_offs = dist::flattened(comm_.gather(trade_offs_));
    std::vector<jobs::Scorecard> cards(learners_);
    for (std::size_t i = 0; i < summaries.size(); ++i) cards[i].probabilities = summaries[i];
    for (std::size_t i = 0; i < windows.size(); ++i) {
      cards[i % learners_].windows.push_back(windows[i]);
    }
    for (std::size_t i = 0; i < trade_offs.size(); ++i) {
      jobs::TradeOff& sum = cards[i % learners_].trade_off;
      for (std::size_t cut = 0; cut < sum.size(); ++cut) sum[cut].add(trade_offs[i][cut]);
    }
    return cards;
  }

  // Collective. Writes the tested jobs' rows, and the probabilities of the first learners.
  void write(io::ColumnWriter& writer, const io::BelievedJobs& store,
             std::span<const jobs::Method> models) {
    constexpr std::uint64_t kJobsForRank = 1 << 17;
    const std::uint64_t jobs = tested_.size() / fields_;
    const std::uint64_t part_jobs = kJobsForRank * comm_.size();
    std::vector<double> values;
    for (std::uint64_t first = 0; first < jobs; first += part_jobs) {
      const mpi::Share share = dist::share_of(comm_, std::min(part_jobs, jobs - first));
      tested_.read((first + share.begin) * fields_, (first + share.end) * fields_, values);
      std::vector<std::uint64_t> rows(share.size());
      for (std::size_t job = 0; job < rows.size(); ++job) {
        rows[job] = store.store_row(static_cast<std::uint64_t>(values[job * fields_ + kRow]));
      }
      writer.write(tested_jobs_column(first / part_jobs, "row"), rows);
      std::vector<double> column(share.size());
      for (std::size_t i = 0; i < models.size(); ++i) {
        for (std::size_t job = 0; job < column.size(); ++job) {
          column[job] = values[job * fields_ + kProbabilities + i];
        }
        writer.write(tested_jobs_column(first / part_jobs, name_of(models[i])), column);
      }
    }
  }

 private:
  // For each tested job, these and then each learner's probability.
  enum TestedField : std::uint8_t { kRow, kFailed, kProbabilities };

  void score(const jobs::TestedWindow& window) {
    if (window.jobs.empty()) return;
    for (std::size_t i = 0; i < learners_; ++i) {
      scored_.push_back(score_window(window, i, trade_offs_[i]));
    }
    std::vector<double> values;
    values.reserve(window.jobs.size() * fields_);
    for (std::size_t job = 0; job < window.jobs.size(); ++job) {
      values.push_back(static_cast<double>(window.jobs[job].row));
      values.push_back(window.jobs[job].failed ? 1 : 0);
      for (std::size_t i = 0; i < learners_; ++i) values.push_back(window.probability(i, job));
    }
    tested_.write(window.jobs[0].row, values);
  }

  jobs::ProbabilitySummary summarise(std::size_t learner) {
    const std::uint64_t step = 8192 * fields_;
    jobs::ProbabilityTally tally;
    std::vector<double> values;
    for (std::uint64_t begin = 0; begin < tested_.size(); begin += step) {
      tested_.read(begin, std::min(begin + step, tested_.size()), values);
      for (std::size_t job = 0; job < values.size(); job += fields_) {
        tally.add(values[job + kProbabilities + learner], values[job + kFailed] != 0);
      }
    }
    return tally.summary();
  }

  mpi::Communicator& comm_;
  std::size_t learners_;
  std::size_t fields_ = kProbabilities + learners_;
  // Earlier ranks may have votes on the one, and later ranks on the other.
  std::optional<jobs::TestedWindow> first_;
  PartialVotes unfinished_;
  std::vector<jobs::ScoredWindow> scored_;  // by window and then by learner
  std::vector<jobs::TradeOff> trade_offs_{learners_};
  dist::SpilledRows<double> tested_;
};

}  // namespace

jobs::BacktestShare share_backtest(Context& context, const io::BelievedJobs& store,
                                   const jobs::BacktestPlan& plan) {
  mpi::Communicator& comm = context.comm;
  std::vector<jobs::WindowCount> counts;
  const auto count = [&](const jobs::WindowCount& more) {
    if (counts.empty() || counts.back().start != more.start) counts.push_back({more.start, 0});
    counts.back().jobs += more.jobs;
  };
  const mpi::Share share = dist::share_of(comm, store.info().jobs);
  Micros start = 0, end = INT64_MIN;
  store.scan_submit_times(share.begin, share.end, [&](Micros submit) {
    if (submit >= end) end = (start = plan.window_of(submit)) + plan.test_window;
    count({start, 1});
  });
  std::ranges::for_each(dist::concatenate(comm, std::exchange(counts, {})), count);
  // Mostly as JSON, and when the training jobs are gone.
  dist::require_memory(context, counts.size() * 1024 * (1 + plan.learners.size()),
                       "the scores of all test windows", "lengthen --test-window");
  const jobs::BacktestSchedule schedule(plan, std::move(counts), comm.size());
  dist::require_memory(context, schedule.most_bytes(),
                       "the jobs of a test window and those that the models train on",
                       plan.uses_train_window() ? "shorten --train-window or --test-window"
                                                : "shorten --test-window");
  return schedule.share(comm.rank());
}

std::vector<jobs::Scorecard> run_backtest(Context& context, JobReplay& replay,
                                          const jobs::BacktestPlan& plan,
                                          const jobs::BacktestShare& share,
                                          std::span<const jobs::Method> models,
                                          io::ColumnWriter& writer, StageTimer& timer) {
  WindowScorer scorer(context, plan.learners.size());
  // The training jobs are gone before the probabilities are tallied.
  {
    Progress progress(context, "evaluating jobs");
    jobs::Backtest backtest(plan, share, std::bind_front(&WindowScorer::add, &scorer));
    replay.scan(plan.settings.target, share.first_row, share.first_sampled_row, share.end_row,
                [&](std::uint64_t row, const auto& job, const jobs::HistorySample* sample) {
                  backtest.add(row, job, sample);
                  if (row % 1024 != 0) return;
                  progress.update(row - share.first_row, share.end_row - share.first_row);
                });
    timer.add_work(backtest.trees_grown());
  }
  std::vector<jobs::Scorecard> scorecards = scorer.finish();
  scorer.write(writer, replay.jobs(), models);
  return scorecards;
}

}  // namespace rasmine::stages
