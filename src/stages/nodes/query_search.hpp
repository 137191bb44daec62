#pragma once

#include <vector>

#include "io/jobs/job_store.hpp"
#include "io/store/timeline.hpp"
#include "kernels/nodes/node_queries.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// Collective. An answer for each of this rank's queries. The jobs are those of the accounting,
// which may be null, and those that the controller's log starts and ends.
std::vector<Micros> answer_queries(Context& context, const io::Timeline& timeline,
                                   const io::JobStore* accounting,
                                   const std::vector<nodes::NodeQuery>& queries);

}  // namespace rasmine::stages
