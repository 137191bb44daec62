#pragma once

#include <filesystem>

#include "io/results/result_kind.hpp"
#include "kernels/predict/learning/mined_rules.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// Of mine, evaluate and train alike, since each may take over what another has stored.
inline constexpr std::uint32_t kLearningMethod = 5;
inline constexpr io::ResultKind kRulesResult{"rules", "mine", kLearningMethod};

// Collective, but only the root gets the result. Learns the base predictors from the whole log.
predict::MinedRules mine(Context& context, const std::filesystem::path& store,
                         const predict::Settings& settings);

}  // namespace rasmine::stages
