#pragma once

#include "kernels/predict/scoring/warning_scorer.hpp"
#include "stages/predict/sliced_log.hpp"
#include "stages/predict/warning_spool.hpp"

namespace rasmine::stages {

// Collective. Raises and scores the warnings of every variant over the tested blocks, just as one
// pass from their start would. Only the
// precision-recall curve at a scope is an exception. The root gets the counts. `spool` may be null.
predict::WarningCounts replay(SlicedLog& log, const predict::CrossValidation& plan,
                              WarningSpool* spool);

}  // namespace rasmine::stages
