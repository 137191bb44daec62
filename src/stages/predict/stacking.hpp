#pragma once

#include <span>
#include <vector>

#include "kernels/predict/learning/sample.hpp"
#include "kernels/predict/learning/stacked.hpp"
#include "stages/predict/sliced_log.hpp"

namespace rasmine::stages {

// A stacked predictor to be trained.
struct StackingTask {
  const predict::TrainingPeriods& set;
  predict::OutOfFold bases;
  predict::Weibull gaps;
};

// Collective. Every rank gets every model. `sample` is this rank's part, with each place's
// snapshots in order of time. It stays spread over the ranks, and only the features of the examples
// that a part of a forest draws come together.
std::vector<predict::StackedModel> train_stacked(SlicedLog& log,
                                                 std::span<const StackingTask> tasks,
                                                 std::vector<predict::SampledSnapshot> sample);

}  // namespace rasmine::stages
