#pragma once

#include "kernels/jobs/backtest.hpp"
#include "kernels/jobs/scorecard.hpp"
#include "kernels/jobs/workload.hpp"
#include "stages/jobs/evaluate_jobs.hpp"
#include "stages/jobs/job_trace.hpp"

namespace rasmine::stages {

// On the root, but for `trees_grown`, which is each rank's own.
struct BacktestFindings {
  // By learner.
  std::vector<jobs::Scorecard> scorecards;
  jobs::WorkloadTables workload;
  IfPresent<jobs::AdviceScores> advice;
  // Of the history features, as trained on the end of the trace.
  std::vector<double> importance;
  std::uint64_t trees_grown = 0;
};

// Collective. Writes the tested jobs with the probabilities of the options'
// models, which are the plan's first learners.
BacktestFindings run_backtest(Context& context, const JobTrace& trace,
                              const EvaluateJobsOptions& options, const jobs::BacktestPlan& plan,
                              io::ColumnWriter& writer);

}  // namespace rasmine::stages
