#include "kernels/jobs/backtest.hpp"

#include <algorithm>

namespace rasmine::jobs {
namespace {

// In about nanoseconds. More tested jobs reach more branches.
double estimated_cost(Method method, double training, double tested, double trees) {
  const double depth = std::log2(tested + 1);
  switch (method) {
    case Method::kHistory:
      return 600 * training + 25 * trees * std::min(training, 4000.0) * depth;
    case Method::kForest:
      return (100 + 6 * trees * depth) * training;
    case Method::kTree:
      return (100 + 20 * depth) * training;
    default:
      return 5 * training;
  }
}

}  // namespace

bool BacktestPlan::uses(Method method) const {
  return std::ranges::count(learners, method, &Learner::method) > 0;
}

Micros BacktestPlan::window_of(Micros time) const {
  return time - ((time - first_test) % test_window + test_window) % test_window;
}

void Backtest::add(std::uint64_t row, const LearnerJob& job, const HistorySample* sample) {
  recent_.add(job, sample);
  const std::vector<WindowTask>& windows = share_.windows;
  const WindowTask& task = windows[next_window_];
  if (row + 1 < task.end_row) return;
  sink_(task, test(task));
  if (++next_window_ < windows.size()) recent_.forget_before(windows[next_window_].start);
}

TestedWindow Backtest::test(const WindowTask& task) {
  TestedWindow window;
  window.start = task.start;
  const std::vector<std::size_t> tested = recent_.scored_jobs_since(task.start);
  for (const std::size_t position : tested) {
    const LearnerJob& job = recent_[position];
    window.jobs.push_back(
        {task.end_row - recent_.size() + position, job.node_seconds, job.failed()});
  }
  for (std::size_t i = 0; i < plan_.learners.size() && !tested.empty(); ++i) {
    vote(plan_.learners[i], task.trees[i], tested, window);
  }
  return window;
}

void Backtest::vote(const Learner& learner, trees::TreeRange trees,
                    std::span<const std::size_t> tested, TestedWindow& window) {
  const std::vector<std::size_t> training = recent_.training_jobs(learner.method, window.start);
  window.thresholds.push_back(
      flag_threshold(learner.method, training.size(), recent_.failures_among(training)));
  const bool rates_vote =
      learner.method == Method::kHistory && plan_.settings.target != FailureKind::kFailed;
  window.trees.push_back(tree_count(learner.method, plan_.settings) *
                         (rates_vote ? kLimitVotesPerTree : 1));
  window.votes.resize(window.votes.size() + tested.size());
  const std::span<std::uint64_t> votes = std::span(window.votes).last(tested.size());
  if (trees.count == 0) return;
  if (learner.method == Method::kLastOutcome) {
    for (std::size_t i = 0; i < tested.size(); ++i) {
      votes[i] = recent_[tested[i]].follows_failure ? trees::kFullVote : 0;
    }
    return;
  }
  const trees::TrainingSet set = recent_.training_set(learner, training);
  const trees::Matrix samples = recent_.samples(learner, tested);
  add_votes(set, grow_options(learner.method, plan_.settings, window.start), trees, samples, votes);
  for (std::size_t i = 0; rates_vote && i < votes.size(); ++i) {
    votes[i] = with_votes_of_rates(votes[i], trees.count, samples.row(i));
  }
  trees_grown_ += trees.count;
}

BacktestSchedule::BacktestSchedule(const BacktestPlan& plan, std::vector<WindowCount> counts,
                                   std::size_t parts)
    : plan_(plan), counts_(std::move(counts)), parts_(parts) {
  for (const WindowCount& count : counts_) rows_.push_back(rows_.back() + count.jobs);
  for (std::size_t window = 0; window < counts_.size(); ++window) {
    costs_.push_back(costs_.back() + cost_of(window));
  }
}

std::uint64_t BacktestSchedule::first_training_row(Method method, std::size_t window) const {
  if (method == Method::kLastOutcome) return rows_[window];
  if (method == Method::kHistory) return first_history_row(rows_[window]);
  const Micros from = plan_.window_of(counts_[window].start - plan_.settings.train_window);
  return rows_[std::ranges::lower_bound(counts_, from, {}, &WindowCount::start) - counts_.begin()];
}

std::uint64_t BacktestSchedule::cost_of(std::size_t window) const {
  if (counts_[window].start < plan_.first_test) return 0;
  const auto tested = static_cast<double>(counts_[window].jobs);
  double cost = 0;
  for (const Learner& learner : plan_.learners) {
    const auto training =
        static_cast<double>(rows_[window] - first_training_row(learner.method, window));
    cost += estimated_cost(learner.method, training, tested, plan_.settings.trees) + 300 * tested;
  }
  return static_cast<std::uint64_t>(cost);
}

std::uint64_t BacktestSchedule::edge(std::size_t part) const {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(costs_.back()) * part / parts_);
}

trees::TreeRange BacktestSchedule::trees_of(std::size_t part, std::size_t window,
                                            std::uint64_t trees) const {
  const std::uint64_t cost = costs_[window + 1] - costs_[window];
  const auto trees_before = [&](std::uint64_t place) {
    const __uint128_t done = std::clamp(place, costs_[window], costs_[window + 1]) - costs_[window];
    return static_cast<std::size_t>((done * trees + cost / 2) / cost);
  };
  const std::size_t first = trees_before(edge(part));
  return {first, trees_before(edge(part + 1)) - first};
}

BacktestShare BacktestSchedule::share(std::size_t part) const {
  BacktestShare share;
  if (edge(part) == edge(part + 1)) return share;
  const std::size_t first = std::ranges::upper_bound(costs_, edge(part)) - costs_.begin() - 1;
  for (std::size_t window = first; costs_[window] < edge(part + 1); ++window) {
    WindowTask& task = share.windows.emplace_back(WindowTask{
        counts_[window].start, rows_[window + 1], {}, costs_[window + 1] <= edge(part + 1)});
    for (const Learner& learner : plan_.learners) {
      task.trees.push_back(trees_of(part, window, tree_count(learner.method, plan_.settings)));
    }
  }
  share.end_row = share.windows.back().end_row;
  share.first_sampled_row =
      plan_.uses(Method::kHistory) ? first_training_row(Method::kHistory, first) : share.end_row;
  share.first_row = std::min(share.first_sampled_row, rows_[first]);
  if (plan_.uses_train_window()) {
    share.first_row = std::min(share.first_row, first_training_row(Method::kForest, first));
  }
  return share;
}

std::uint64_t BacktestSchedule::most_bytes() const {
  // Its own, those of a window that waits for other parts, and those that come from them.
  const std::uint64_t vote_bytes = 64 * plan_.learners.size() + 64;
  std::uint64_t most = 0;
  for (std::size_t window = 0; window < counts_.size(); ++window) {
    if (counts_[window].start < plan_.first_test) continue;
    const std::uint64_t tested = counts_[window].jobs;
    std::uint64_t bytes = vote_bytes * tested;
    for (const Method method : {Method::kHistory, Method::kForest}) {
      if (method == Method::kHistory ? !plan_.uses(method) : !plan_.uses_train_window()) continue;
      bytes += training_bytes(method, rows_[window] - first_training_row(method, window), tested);
    }
    most = std::max(most, bytes);
  }
  return most;
}

}  // namespace rasmine::jobs
