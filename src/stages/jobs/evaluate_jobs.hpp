#pragma once

#include <string>
#include <vector>

#include "io/results/result_file.hpp"
#include "stages/jobs/job_evaluation.hpp"
#include "stages/jobs/train_jobs.hpp"

namespace rasmine::stages {

struct EvaluateJobsOptions {
  std::string store;
  std::vector<jobs::Method> models{jobs::Method::kLastOutcome, jobs::Method::kTree,
                                   jobs::Method::kForest, jobs::Method::kHistory};
  JobLearning learning;
  Micros test_window = kDay;
  // Also scores the paper's models without the name and the path.
  bool ablation = true;
};

// Replays the store's jobs, and scores each model on every test window after the first training
// window. An evaluation of the same jobs and options is reused. Only the root gets the result.
JobEvaluation evaluate_jobs(Context& context, const EvaluateJobsOptions& options,
                            SharedReplay* shared = nullptr);

// Scores `history` and its baseline on the timeouts and the memory kills, where there are enough.
LimitEvaluations evaluate_limits(Context& context, EvaluateJobsOptions options,
                                 SharedReplay& shared);

// The model that `jobs train` would use, never the one that happened to score best.
jobs::Method featured_model(const JobEvaluation& evaluation);
// Of that model. Nothing unless both it and the baseline were tested, on both outcomes.
IfPresent<ModelGain> gain_over_baseline(const JobEvaluation& evaluation);

// Says so if the store's evaluation was made with other settings.
void note_other_job_settings(const Context& context, const std::filesystem::path& store,
                             const io::JobStoreInfo& info, const JobLearning& learning);

// Each target has a file. Beside the summary, it holds the tested jobs in parts numbered from 0:
// the column "row", which is a row of the store, and a column of probabilities for each of the
// "models".
io::ResultFile job_evaluation_file(const std::filesystem::path& store, const io::JobStoreInfo& info,
                                   jobs::FailureKind target = jobs::FailureKind::kFailed);
std::string tested_jobs_column(std::size_t part, std::string_view name);

}  // namespace rasmine::stages
