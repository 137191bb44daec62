#include "kernels/ranking/mass_onsets.hpp"

#include "kernels/nodes/mass_failures.hpp"

namespace rasmine::ranking {

void MassOnsets::add(const Member& member) {
  if (onsets_.contains(member.mass_failure)) return;
  std::size_t others = 0;
  // Mass failures do not overlap, so the members of this one are the last.
  for (auto earlier = members_.rbegin();
       earlier != members_.rend() && earlier->mass_failure == member.mass_failure; ++earlier) {
    if (earlier->node_hash == member.node_hash) return;
    ++others;
  }
  members_.push_back(member);
  if (others + 1 == nodes::fewest_in_mass_failure(machine_nodes_))
    onsets_[member.mass_failure] = member.start;
}

Micros MassOnsets::own_until(std::uint64_t mass_failure) const {
  const auto onset = onsets_.find(mass_failure);
  return onset == onsets_.end() ? kNever : onset->second;
}

}  // namespace rasmine::ranking
