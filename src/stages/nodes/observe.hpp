#pragma once

#include "io/store/timeline.hpp"
#include "kernels/nodes/observation.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// Collective. The log's period and gaps, widened by the ends of its outages and by the periods
// that Slurm was asked about.
nodes::Observation observe(Context& context, const io::Timeline& timeline);

}  // namespace rasmine::stages
