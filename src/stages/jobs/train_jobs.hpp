#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/jobs/job_store.hpp"
#include "kernels/jobs/advice.hpp"
#include "kernels/jobs/learners.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// The options that evaluation and training share.
struct JobLearning {
  jobs::LearnerSettings settings;
  std::vector<std::string> failed_states{"FAILED"};
  // Of the advice that is shown at sbatch.
  double min_precision = jobs::kDefaultMinPrecision;

  jobs::JobEncoding encoding(const io::JobStoreInfo& info) const {
    return {.fields = info.learnt_fields(), .failed_states = failed_states};
  }
};

class JobReplay;

// Lets the evaluations of a run and then its training, which have the same options, use one replay
// of the jobs and one forest for each outcome. It starts empty.
using SharedReplay = std::shared_ptr<JobReplay>;

struct TrainJobsOptions {
  std::string store;
  std::string model_file;
  jobs::Method method = jobs::Method::kHistory;
  JobLearning learning;
  // Train as at this time, on what was known by then.
  std::optional<Micros> until;
  bool force = false;
  // The evaluation just before has given the notices on these options.
  bool follows_evaluation = false;
  // What to learn besides failures. If none is named, all that have enough cases.
  std::optional<jobs::FailureKind> outcome{};
};

// The jobs that a forest was grown on, and those of them that had its outcome.
struct TrainingCount {
  std::uint64_t jobs = 0, failed = 0;
  RASMINE_FIELDS(jobs, failed)
};

struct TrainedJobs {
  // The file.
  std::string model;
  jobs::Method method{};
  std::uint64_t jobs = 0, failed = 0, trees = 0;
  double threshold = 0;
  Timestamp history_until;
  bool simulated = false;
  // Those besides `failed`.
  ByName<TrainingCount> outcomes{};
  RASMINE_FIELDS(model, method, jobs, failed, trees, threshold, history_until, simulated, outcomes)
};

inline constexpr const char* kNoJobsToTrainOn =
    "no job had completed or failed, so there is nothing to train on";

// Nothing, and no file, if no scored job has ended.
std::optional<TrainedJobs> train_jobs(Context& context, const TrainJobsOptions& options,
                                      SharedReplay shared = nullptr);

// Of timeouts and memory kills, those of which the store has enough cases to learn from.
std::vector<jobs::FailureKind> common_limits(const io::JobStoreInfo& info);

// Throws InputError for one of those two that no job has met.
void require_cases(const io::JobStoreInfo& info, jobs::FailureKind target);

// Any word can be a state, so a misspelt one would otherwise pass unseen.
void note_absent_states(const Context& context, const io::JobStoreInfo& info,
                        const JobLearning& learning);

}  // namespace rasmine::stages
