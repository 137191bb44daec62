#pragma once

#include <vector>

#include "kernels/predict/facts.hpp"
#include "kernels/predict/learning/sample.hpp"
#include "kernels/predict/model.hpp"
#include "stages/predict/sliced_log.hpp"

namespace rasmine::stages {

// What the first pass over the log collects.
struct FirstPass {
  // Of all failures, on every rank.
  predict::Precursors precursors;
  // By training set.
  std::vector<predict::HintRecords> hints;
  // This rank's part of the stacked predictor's sample.
  std::vector<predict::SampledPeriod> sample;
};

// Collective. Without activity it takes no sample and no hints to locations.
FirstPass run_first_pass(SlicedLog& log, std::span<const predict::TrainingPeriods> sets,
                         bool with_activity);

// What the owner of a training set learns before the stacked predictor, and sends to all.
struct LearntBases {
  std::vector<predict::BaseModel> models;
  std::uint32_t max_body = 0;
  predict::Weibull gaps;
  RASMINE_FIELDS(models, max_body, gaps)
};

enum class Learn : std::uint8_t { kBasePredictors, kAll };

// Collective. Fits the predictors to each training set, in three passes over the log however many
// sets there are. Each set's windows include the settings' own. A log without folds gets no
// stacked predictor.
std::vector<predict::Fitted> learn(SlicedLog& log, std::vector<predict::TrainingPeriods> sets,
                                   Learn what);

}  // namespace rasmine::stages
