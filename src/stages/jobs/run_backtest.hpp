#pragma once

#include <span>
#include <vector>

#include "io/hdf5/column_writer.hpp"
#include "kernels/jobs/scorecard.hpp"
#include "stages/jobs/job_replay.hpp"

namespace rasmine::stages {

// Collective. Reads only the submit times, so that what will not fit is refused at once.
jobs::BacktestShare share_backtest(Context& context, const io::BelievedJobs& store,
                                   const jobs::BacktestPlan& plan);

// Collective. Gives the root a scorecard for each learner. Writes the tested jobs with the
// probabilities of `models`, which are the plan's first learners.
std::vector<jobs::Scorecard> run_backtest(Context& context, JobReplay& replay,
                                          const jobs::BacktestPlan& plan,
                                          const jobs::BacktestShare& share,
                                          std::span<const jobs::Method> models,
                                          io::ColumnWriter& writer, StageTimer& timer);

}  // namespace rasmine::stages
