#pragma once

#include "stages/nodes/node_entries.hpp"

namespace rasmine::stages {

// Collective. Gives `take` this rank's share of the entries that the scheduler's records and the
// others with a signal or an end come to. What an older store did not keep whole is read from its
// runs.
MachineNews collect_state_entries(Context& context, const io::Timeline& timeline,
                                  ReasonRules& rules, bool in_full,
                                  const std::function<void(NodeEntry&&)>& take);

}  // namespace rasmine::stages
