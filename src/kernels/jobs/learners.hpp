#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <string_view>
#include <vector>

#include "kernels/jobs/features.hpp"
#include "kernels/trees/grow.hpp"

namespace rasmine::jobs {

enum class Method : std::uint8_t { kLastOutcome, kTree, kForest, kHistory };
constexpr std::array<std::string_view, 4> names_of(Method /*any*/) {
  return {"last-outcome", "tree", "forest", "history"};
}

// A method, and the fields that it may use.
struct Learner {
  Method method = Method::kHistory;
  OptionalFields fields = 0;

  bool operator==(const Learner&) const = default;
};

// What the learners keep of a job, besides its HistorySample.
struct LearnerJob {
  Micros submit = 0;
  Micros end = kNever;
  std::uint64_t node_seconds = 0;
  float user = 0, nodes = 0, cpus = 0, name_group = 0, path_group = 0;
  JobOutcome outcome = JobOutcome::kUnscored;
  // The user's last scored job had failed.
  bool follows_failure = false;

  bool is_scored() const { return jobs::is_scored(outcome); }
  bool failed() const { return outcome == JobOutcome::kFailure; }
  bool is_known_at(Micros time) const { return is_scored() && end < time; }
};

LearnerJob learner_job(const EncodedJob& job);

// The paper's features, without those that `fields` lacks. The submit time is weekday and hour.
std::vector<std::string_view> paper_feature_names(OptionalFields fields);
void append_paper_sample(const LearnerJob& job, OptionalFields fields, std::vector<float>& values);

// Probabilities have six decimals, which bounds the size of a tally of them.
inline double round_probability(double probability) {
  return std::round(probability * 1e6) / 1e6;
}

struct LearnerSettings {
  std::uint32_t trees = 100;
  // Of the paper's models.
  Micros train_window = 30 * kDay;
  Micros history_delay = 0;
  std::uint64_t seed = 0;
  FailureKind target = FailureKind::kFailed;
};

std::size_t tree_count(Method method, const LearnerSettings& settings);

// For a model that is trained at `time`.
trees::GrowOptions grow_options(Method method, const LearnerSettings& settings, Micros time);

// A job is flagged if its probability is above this. The counts are of the training jobs.
double flag_threshold(Method method, std::uint64_t jobs, std::uint64_t failed);

// What training holds in memory, in bytes, beside `tested` jobs that wait for their votes.
std::uint64_t training_bytes(Method method, std::uint64_t training, std::uint64_t tested);

// The history model trains on those of this many submissions that have ended.
inline constexpr std::uint64_t kHistoryJobs = 60'000;
inline constexpr std::size_t kHistoryBins = 64;

// The first of them, if `rows` jobs were submitted before the training.
constexpr std::uint64_t first_history_row(std::uint64_t rows) {
  return std::max(rows, kHistoryJobs) - kHistoryJobs;
}

// The latest jobs of a trace, from which a learner can be trained as it would have been at the
// time: on the jobs that had ended by then.
class RecentJobs {
 public:
  // Only `history` can be trained unless it keeps the training window.
  RecentJobs(const LearnerSettings& settings, bool keeps_train_window)
      : settings_(settings), keeps_train_window_(keeps_train_window) {}

  // In the order of submission. Once a job has come with its sample, all later ones must.
  void add(const LearnerJob& job, const HistorySample* sample);
  // Drops the jobs that no training at `time` or later can use.
  void forget_before(Micros time);

  // Positions in the queue of jobs, valid until forget_before.
  std::vector<std::size_t> training_jobs(Method method, Micros time) const;
  std::vector<std::size_t> scored_jobs_since(Micros time) const;
  const LearnerJob& operator[](std::size_t position) const { return jobs_[position]; }
  std::size_t size() const { return jobs_.size(); }
  std::size_t failures_among(std::span<const std::size_t> positions) const;

  trees::Matrix samples(const Learner& learner, std::span<const std::size_t> positions) const;
  trees::TrainingSet training_set(const Learner& learner,
                                  std::span<const std::size_t> training) const;

 private:
  std::size_t first_submitted_at(Micros time) const;
  std::size_t first_sampled() const { return jobs_.size() - samples_[0].size(); }

  LearnerSettings settings_;
  bool keeps_train_window_;
  std::deque<LearnerJob> jobs_;
  // By feature, which is how they are binned, and of the last jobs only.
  std::array<std::vector<float>, kHistoryFeatures> samples_;
};

}  // namespace rasmine::jobs
