#pragma once

#include "kernels/nodes/observation.hpp"
#include "kernels/nodes/victim_finder.hpp"
#include "stages/nodes/node_tracer.hpp"

namespace rasmine::stages {

// All of a downtime's row but its mass failure.
nodes::Outage describe(const io::Timeline& timeline, const nodes::Observation& observation,
                       ReasonRules& rules, const NodeTrace& trace, const nodes::Downtime& downtime);

// The moments at which it may have ended jobs.
std::vector<nodes::FaultBurst> bursts_of(const NodeTrace& trace, const nodes::Downtime& downtime,
                                         const nodes::Outage& outage);

// Whether its reason is one of several within minutes, of which an older store kept only the first.
bool lacks_reason(const NodeTrace& trace, const nodes::Downtime& downtime);

}  // namespace rasmine::stages
