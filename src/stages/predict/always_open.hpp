#pragma once

#include "kernels/predict/scoring/warning_scorer.hpp"
#include "stages/predict/sliced_log.hpp"

namespace rasmine::stages {

// At a place that is never silent, each warning of `always` follows from the one before, so no
// rehearsal can guess which are open. They need no model, though, so the places are dealt to the
// ranks and those warnings alone are played from the start.
//
// Collective. Sets them in `open` as they are at the start of this rank's share.
void set_open_always_warnings(SlicedLog& log, const predict::CrossValidation& plan,
                              const LogShare& share, predict::OpenWarnings& open);

}  // namespace rasmine::stages
