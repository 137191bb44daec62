#pragma once

#include "kernels/predict/model.hpp"
#include "stages/predict/learning_store.hpp"
#include "stages/predict/sliced_log.hpp"
#include "stages/predict/train.hpp"

// The model of the whole log. A forward evaluation learns it in the same passes as the folds'
// models and keeps it, so `mine` and `train` with the same settings need not read the log again.
namespace rasmine::stages {

// Its predictor is still to be chosen.
struct FinalModel {
  predict::Model model;
  Training training;
};

// `recent` is zero for the whole log.
predict::TrainingPeriods final_training_set(const predict::TrainingFacts& facts, Micros recent);
FinalModel make_final_model(const SlicedLog& log, Micros recent, predict::Fitted fitted);

// Collective. Adds it to the file of a forward evaluation.
void keep_final_model(io::ColumnWriter& writer, const SlicedLog& log, predict::Fitted fitted,
                      const predict::Validation& validation);

// These are for one rank. They give nothing unless the store's evaluation is a sound, forward one,
// with these settings and by today's method.
std::optional<Training> kept_training(const LearningStore& store,
                                      const predict::Settings& settings);
std::optional<predict::MinedRules> kept_rules(const LearningStore& store,
                                              const predict::Settings& settings);
std::optional<FinalModel> kept_final_model(const LearningStore& store,
                                           const predict::Settings& settings);

}  // namespace rasmine::stages
