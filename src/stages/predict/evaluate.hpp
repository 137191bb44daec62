#pragma once

#include <filesystem>

#include "kernels/predict/scoring/evaluation.hpp"
#include "stages/predict/mine.hpp"

namespace rasmine::stages {

struct EvaluateOptions {
  predict::Scheme scheme = predict::Scheme::kForward;
  predict::CheckpointCosts costs;
  // The rules in the store are about to be replaced, so their options do not matter.
  bool precedes_mine = false;
};

// Collective, but only the root gets the result. Cross-validates every predictor. Throws
// TooLittleData.
predict::Evaluation evaluate(Context& context, const std::filesystem::path& store,
                             const predict::Settings& settings, const EvaluateOptions& options);

class SlicedLog;
// The same for a forward evaluation that is not kept. The log has folds.
predict::Validation validate(SlicedLog& log);

}  // namespace rasmine::stages
