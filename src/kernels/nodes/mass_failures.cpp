#include "kernels/nodes/mass_failures.hpp"

#include <algorithm>

namespace rasmine::nodes {

std::vector<OutageBurst> condense_bursts(std::vector<OutageBurst> bursts) {
  std::ranges::sort(bursts, {}, [](const OutageBurst& burst) { return burst.starts.first; });
  std::vector<OutageBurst> condensed;
  std::vector<std::uint64_t> nodes;
  for (auto next = bursts.begin(); next != bursts.end(); nodes.clear()) {
    Period starts = next->starts;
    for (; next != bursts.end() && next->starts.first <= starts.last + kMassFailureGap; ++next) {
      starts.last = std::max(starts.last, next->starts.last);
      if (nodes.size() <= kMostNodesOutsideMassFailure &&
          std::ranges::count(nodes, next->node) == 0) {
        nodes.push_back(next->node);
      }
    }
    for (const std::uint64_t node : nodes) condensed.push_back({starts, node});
  }
  return condensed;
}

std::vector<Period> find_mass_failures(std::vector<OutageBurst> bursts, std::size_t machine_nodes) {
  bursts = condense_bursts(std::move(bursts));
  std::vector<Period> found;
  const std::size_t others = fewest_in_mass_failure(machine_nodes) - 1;
  for (std::size_t i = others; i < bursts.size(); ++i) {
    if (bursts[i].starts == bursts[i - others].starts) found.push_back(bursts[i].starts);
  }
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::uint64_t mass_failure_at(std::span<const Period> mass_failures, Micros start) {
  const auto found = std::ranges::lower_bound(mass_failures, start, {}, &Period::last);
  if (found == mass_failures.end() || found->first > start) return 0;
  return found - mass_failures.begin() + 1;
}

}  // namespace rasmine::nodes
