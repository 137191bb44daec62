#pragma once

#include <filesystem>

#include "kernels/predict/learning/mined_rules.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// Collective, but only the root gets the result. Learns the base predictors from the whole log.
predict::MinedRules mine(Context& context, const std::filesystem::path& store,
                         const predict::Settings& settings);

}  // namespace rasmine::stages
