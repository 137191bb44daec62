#pragma once

#include <vector>

#include "kernels/predict/model.hpp"
#include "stages/predict/sliced_log.hpp"

namespace rasmine::stages {

// Collective. Fits the predictors to each training set, in three passes over the log however many
// sets there are. Each set's windows include the settings' own. A log without folds gets no
// stacked predictor.
std::vector<predict::Fitted> learn(SlicedLog& log, std::vector<predict::TrainingPeriods> sets);

}  // namespace rasmine::stages
