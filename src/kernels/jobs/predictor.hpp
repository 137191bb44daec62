#pragma once

#include <string>
#include <vector>

#include "kernels/jobs/advice.hpp"
#include "kernels/jobs/learners.hpp"

namespace rasmine::jobs {

// For a timeout or a memory kill, by the method of its JobModel.
struct LimitModel {
  FailureKind target = FailureKind::kTimeout;
  trees::Forest forest;
};

// What a model file holds. Users, names and directories are in it as hashes only.
struct JobModel {
  Method method = Method::kHistory;
  JobEncoding encoding;
  // The zone in which the training jobs' times were read; empty for UTC.
  std::string timezone;
  trees::Forest forest;
  double threshold = 0.5;
  SavedHistory history;
  std::vector<LimitModel> limits;
  SavedRuns runs;
  // Empty in a model of format 1, which has no runs either.
  std::vector<double> advice_precisions;
  double min_precision = kDefaultMinPrecision;

  bool is_valid() const;
};

struct FailureRisk {
  double probability = 0;
  bool flagged = false;
  // What most raised the probability of a flagged job, or lowered that of another.
  std::vector<std::string> reasons;
};

struct Advice {
  FailureKind outcome{};
  std::string text;
  // How often such advice has been right, and whether that is often enough to show it at sbatch.
  double precision = 0;
  bool shown = false;
  RASMINE_FIELDS(outcome, text, precision, shown)
};

// Applies a model to jobs that come in the order of their submission.
class JobPredictor {
 public:
  explicit JobPredictor(const JobModel& model)
      : model_(model), history_(model.history), runs_(model.runs), fresh_runs_(model.runs, 0) {}

  // From the model's history and the jobs observed so far.
  FailureRisk predict(const Job& job);
  // Nothing if the model is not trained for this target.
  std::optional<double> predict_limit(const Job& job, FailureKind target);
  // `tasks` is the size of its array.
  std::optional<Advice> advise(const Job& job, std::uint64_t tasks);
  // That of the user's last job of this name, or else last job.
  std::int64_t usual_time_limit(const Job& job);
  // Makes a job's submission, and in time its outcome, known to later predictions.
  void observe(const Job& job);
  // The same for advice alone. The job's keys are by RunGrouping.
  void observe_run(const GroupedJob& job) { fresh_runs_.add(job); }

 private:
  const JobModel& model_;
  History history_;
  RunHistory runs_;
  // The trees were grown on delayed news, but "your last jobs" must be the last that are known.
  RunHistory fresh_runs_;
};

}  // namespace rasmine::jobs
