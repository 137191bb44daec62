#pragma once

#include "io/store/timeline.hpp"
#include "kernels/nodes/log_clocks.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// Collective. Throws InputError on every rank if the scheduler's times and the nodes' were read in
// different zones, which would count each outage twice. `matcher` has seen this rank's nodes.
void require_one_clock(Context& context, const io::Timeline& timeline,
                       const nodes::LogMatcher& matcher);

}  // namespace rasmine::stages
