#pragma once

#include "stages/jobs/job_evaluation.hpp"

namespace rasmine::stages {

// The model that `jobs train` would use, never the one that happened to score best.
jobs::Method featured_model(const JobEvaluation& evaluation);

// Of that model. Nothing unless both it and the baseline were tested, on both outcomes.
IfPresent<ModelGain> gain_over_baseline(const JobEvaluation& evaluation);

}  // namespace rasmine::stages
