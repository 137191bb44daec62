#include "kernels/nodes/mass_failures.hpp"

#include <algorithm>

namespace rasmine::nodes {

std::vector<OutageBurst> condense_bursts(std::vector<OutageBurst> bursts) {
  std::ranges::sort(bursts, {}, [](const OutageBurst& burst) { return burst.starts.first; });
  std::vector<OutageBurst> condensed;
  std::vector<std::uint64_t> nodes;
  for (auto next = bursts.begin(); next != bursts.end(); nodes.clear()) {
    const auto begin = next;
    Period starts = next->starts;
    for (; next != bursts.end() && next->starts.first <= starts.last + kMassFailureGap; ++next)
      starts.last = std::max(starts.last, next->starts.last);
    std::ranges::sort(begin, next, {}, &OutageBurst::node_start);
    for (auto one = begin; one != next && nodes.size() <= kMostNodesOutsideMassFailure; ++one) {
      if (std::ranges::count(nodes, one->node) > 0) continue;
      nodes.push_back(one->node);
      condensed.push_back({starts, one->node, one->node_start});
    }
  }
  return condensed;
}

std::vector<MassFailure> find_mass_failures(std::vector<OutageBurst> bursts,
                                            std::size_t machine_nodes) {
  bursts = condense_bursts(std::move(bursts));
  std::vector<MassFailure> found;
  const std::size_t others = fewest_in_mass_failure(machine_nodes) - 1;
  for (std::size_t i = others; i < bursts.size(); ++i) {
    const Period starts = bursts[i].starts;
    if (starts == bursts[i - others].starts && (found.empty() || found.back().starts != starts))
      found.push_back({starts, bursts[i].node_start});
  }
  return found;
}

std::uint64_t mass_failure_at(std::span<const MassFailure> mass_failures, Micros start) {
  const auto found = std::ranges::partition_point(
      mass_failures, [&](const MassFailure& one) { return one.starts.last < start; });
  if (found == mass_failures.end() || found->starts.first > start) return 0;
  return found - mass_failures.begin() + 1;
}

}  // namespace rasmine::nodes
