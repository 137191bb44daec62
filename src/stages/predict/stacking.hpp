#pragma once

#include <span>
#include <vector>

#include "kernels/predict/learning/sample.hpp"
#include "kernels/predict/learning/stacked.hpp"
#include "mpi/communicator.hpp"
#include "stages/predict/sliced_log.hpp"

namespace rasmine::stages {

// A rank's part of the stacked predictor's sample, in order of place and time. The ranks that hold
// one place's snapshots are in order of time too.
struct HeldSample {
  std::vector<predict::SampledPeriod> periods;
  // Into the periods.
  std::vector<const predict::Snapshot*> snapshots;
  // By snapshot: what the planning of examples needs to know of it.
  std::vector<predict::SamplePoint> points;
};

// Collective. Moves snapshots to neighbouring ranks until all have as much to do: early ones are in
// many more training sets than late ones.
HeldSample spread_sample(mpi::Communicator& comm, const predict::TrainingFacts& facts,
                         std::vector<predict::SampledPeriod> sample,
                         std::span<const predict::Periods> sets);

// A stacked predictor to be trained.
struct StackingTask {
  const predict::TrainingPeriods& set;
  predict::OutOfFold bases;
  predict::Weibull gaps;
};

// Collective. Every rank gets every model. `sample` is this rank's part. It stays spread over the
// ranks, and only the features of the examples that a part of a forest draws come together.
std::vector<predict::StackedModel> train_stacked(SlicedLog& log,
                                                 std::span<const StackingTask> tasks,
                                                 std::vector<predict::SampledPeriod> sample);

}  // namespace rasmine::stages
