#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/base/comparison.hpp"
#include "kernels/jobs/advice.hpp"
#include "kernels/jobs/scorecard.hpp"
#include "kernels/jobs/workload.hpp"

// The result of `jobs evaluate`.
namespace rasmine::stages {

// The options that the result depends on, as users give them.
struct JobEvaluationSettings {
  std::vector<jobs::Method> models;
  std::uint32_t trees = 0;
  std::string train_window, test_window, history_delay;
  std::vector<std::string> failed_states;
  std::uint64_t seed = 0;
  bool ablation = false;
  // These are left out at their defaults.
  IfPresent<jobs::FailureKind> outcome{};
  IfPresent<double> min_precision{};
  RASMINE_FIELDS(models, trees, train_window, test_window, history_delay, failed_states, seed,
                 ablation, outcome, min_precision)
};

// A row of the paper's Tables 9 to 11.
struct AblationStep {
  jobs::Method model{};
  std::string features;
  RASMINE_FIELDS(model, features)
};

// One test window.
struct JobTestDay {
  Timestamp start;
  std::uint64_t jobs = 0, failed = 0;
  ByName<jobs::WindowScores> models;
  RASMINE_FIELDS(start, jobs, failed, models)
};

struct JobFeatureShare {
  std::string feature;
  double share = 0;
  RASMINE_FIELDS(feature, share)
};

// A model's S1 less that of `last-outcome`.
struct ModelGain {
  jobs::Method model{};
  double s1 = 0;
  // 95%, from resampling the test windows. None if they are too few.
  std::optional<Interval> s1_interval{};
  Standing standing = Standing::kAboutTheSame;
  RASMINE_FIELDS(model, s1, s1_interval, standing)
};

struct JobEvaluation {
  std::uint64_t jobs = 0;
  std::map<std::string, std::uint64_t> states;
  bool simulated = false;
  Timestamp first_submit, last_submit;
  JobEvaluationSettings options;
  Timestamp first_test;
  std::uint64_t tested_jobs = 0, tested_failed = 0;
  double tested_failed_node_hours = 0;
  ByName<jobs::MethodScores> models;
  std::vector<Labelled<AblationStep, jobs::ProbabilityScores>> ablation;
  std::vector<JobTestDay> days;
  // Of the history model's features, as trained on the end of the trace.
  std::vector<JobFeatureShare> importance;
  jobs::WorkloadTables workload;
  // With `history`, for the outcome `failed`. It covers the advice on all outcomes.
  IfPresent<jobs::AdviceScores> advice;
  // Why there are no scores.
  IfPresent<std::string> not_evaluated;
  IfPresent<ModelGain> over_baseline;
  RASMINE_FIELDS(jobs, states, simulated, first_submit, last_submit, options, first_test,
                 tested_jobs, tested_failed, tested_failed_node_hours, models, ablation, days,
                 importance, workload, advice, not_evaluated, over_baseline)
};

// What `jobs run` shows of the evaluations for timeouts and memory kills.
struct LimitEvaluation {
  std::uint64_t tested_jobs = 0, tested_failed = 0;
  ByName<jobs::ProbabilityScores> models;
  RASMINE_FIELDS(tested_jobs, tested_failed, models)
};

struct LimitEvaluations {
  ByName<LimitEvaluation> outcomes;
  RASMINE_FIELDS(outcomes)
};

}  // namespace rasmine::stages
