#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/jobs/learners.hpp"

namespace rasmine::jobs {

struct BacktestPlan {
  std::vector<Learner> learners;
  LearnerSettings settings;
  Micros first_test = 0;
  Micros test_window = kDay;

  bool uses(Method method) const;
  bool uses_train_window() const { return uses(Method::kTree) || uses(Method::kForest); }
  // The start of the test window that holds this time, or would if tests began earlier.
  Micros window_of(Micros time) const;
};

// A test window, and the trees that one backtest grows for it.
struct WindowTask {
  Micros start = 0;
  // The row after its last job.
  std::uint64_t end_row = 0;
  // By learner.
  std::vector<trees::TreeRange> trees;
  // No later backtest has a part in it.
  bool ends_here = true;
};

// What one of the backtests that share a trace does: windows that follow each other, of which it
// may share the first and the last with others.
struct BacktestShare {
  std::vector<WindowTask> windows;
  // The rows that they need: jobs, and for the last of those their history samples too.
  std::uint64_t first_row = 0;
  std::uint64_t first_sampled_row = 0;
  std::uint64_t end_row = 0;
};

struct TestedJob {
  std::uint64_t row = 0;  // in the trace
  std::uint64_t node_seconds = 0;
  bool failed = false;
};

struct TestedWindow {
  Micros start = 0;
  std::vector<TestedJob> jobs;
  // By learner:
  std::vector<double> thresholds;
  std::vector<std::size_t> trees;
  // By learner and then by job. Those of the backtests that share the window add up.
  std::vector<std::uint64_t> votes;

  double probability(std::size_t learner, std::size_t job) const {
    return round_probability(trees::mean_vote(votes[learner * jobs.size() + job], trees[learner]));
  }
};

// Trains each learner afresh at the start of each test window and applies it to that window's jobs.
class Backtest {
 public:
  // Gets each window of the share in turn, even one with no scored job.
  using Sink = std::function<void(const WindowTask&, TestedWindow&&)>;

  // The plan and the share must outlive it.
  Backtest(const BacktestPlan& plan, const BacktestShare& share, Sink sink)
      : plan_(plan),
        share_(share),
        sink_(std::move(sink)),
        recent_(plan.settings, plan.uses_train_window()) {}

  // The jobs of the share's rows, in order.
  void add(std::uint64_t row, const LearnerJob& job, const HistorySample* sample);

  std::uint64_t trees_grown() const { return trees_grown_; }

 private:
  TestedWindow test(const WindowTask& task);
  void vote(const Learner& learner, trees::TreeRange trees, std::span<const std::size_t> tested,
            TestedWindow& window);

  const BacktestPlan& plan_;
  const BacktestShare& share_;
  Sink sink_;
  RecentJobs recent_;
  std::size_t next_window_ = 0;
  std::uint64_t trees_grown_ = 0;
};

// The jobs submitted in one test window, or in as long a time before the first test.
struct WindowCount {
  Micros start = 0;
  std::uint64_t jobs = 0;
};

// Lays the test windows end to end, each as long as its estimated cost, and cuts that line into
// equal parts. A cut through a window divides its trees.
class BacktestSchedule {
 public:
  // `counts` are in order, and none is empty. The plan must outlive the schedule.
  BacktestSchedule(const BacktestPlan& plan, std::vector<WindowCount> counts, std::size_t parts);

  BacktestShare share(std::size_t part) const;
  // The most that a backtest holds for any one window.
  std::uint64_t most_bytes() const;

 private:
  // Windows are numbered as the counts are.
  std::uint64_t first_training_row(Method method, std::size_t window) const;
  std::uint64_t cost_of(std::size_t window) const;
  std::uint64_t edge(std::size_t part) const;
  trees::TreeRange trees_of(std::size_t part, std::size_t window, std::uint64_t trees) const;

  const BacktestPlan& plan_;
  std::vector<WindowCount> counts_;
  std::size_t parts_;
  // Before each window:
  std::vector<std::uint64_t> rows_{0};
  std::vector<std::uint64_t> costs_{0};
};

}  // namespace rasmine::jobs
