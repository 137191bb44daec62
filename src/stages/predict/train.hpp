#pragma once

#include "kernels/predict/learning/mined_rules.hpp"
#include "kernels/predict/model.hpp"
#include "stages/predict/evaluate.hpp"
#include "stages/predict/learning_store.hpp"

namespace rasmine::stages {

struct TrainOptions {
  std::filesystem::path model;
  // Nothing for the one that validates best.
  std::optional<predict::PredictorKind> predictor;
  // Zero for the whole log.
  Micros recent = 0;
  // To compare the rules with; empty for the model that is replaced.
  std::string previous;
  bool force = false;
};

// What the store keeps beside the model.
struct Training : predict::PredictionTask {
  predict::PredictorKind predictor = predict::PredictorKind::kMeta;
  predict::StartAndEnd trained;
  std::uint64_t incidents = 0;
  std::uint64_t rules = 0;
  double rule_window_seconds = 0;
  std::optional<predict::ShownCutoff> stacked_training;
  std::optional<predict::Validation> validation;
  RASMINE_MORE_FIELDS(PredictionTask, predictor, trained, incidents, rules, rule_window_seconds,
                      stacked_training, validation)
};

struct WrittenModel : Training {
  std::string model;
  std::optional<predict::RuleChanges> rule_changes;
  RASMINE_MORE_FIELDS(Training, model, rule_changes)
};

// Collective, but only the root gets the result. Throws TooLittleData.
WrittenModel train(Context& context, const std::filesystem::path& store,
                   const predict::Settings& settings, const TrainOptions& options);

// The model of the whole log. A forward evaluation learns it in the same passes as the folds'
// models and keeps it, so `mine` and `train` with the same settings need not read the log again.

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
