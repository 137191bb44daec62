#pragma once

#include "kernels/predict/settings.hpp"
#include "stages/predict/learning_store.hpp"

namespace rasmine::stages {

enum class Earlier : std::uint8_t { kMine, kEvaluateOrElseMine };

// Says so if the earlier stage's result in the store was made with other settings.
void note_other_settings(const Context& context, const LearningStore& store,
                         const predict::Settings& settings, Earlier earlier);

}  // namespace rasmine::stages
