#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "kernels/base/time.hpp"

namespace rasmine::ranking {

// When each mass failure could first be told from a few nodes' own outages. At a cutoff before
// that, only the future says that they are part of one.
class MassOnsets {
 public:
  struct Member {
    std::uint64_t mass_failure = 0;
    std::uint64_t node_hash = 0;
    Micros start = 0;
  };

  explicit MassOnsets(std::size_t machine_nodes) : machine_nodes_(machine_nodes) {}

  // In order of their start.
  void add(const Member& member);
  // The first few nodes of each, which is all that another MassOnsets needs to know.
  const std::vector<Member>& members() const { return members_; }

  // For KnownDowntime::own_until, once all outages before the time of the list have been added.
  Micros own_until(std::uint64_t mass_failure) const;

 private:
  std::size_t machine_nodes_;
  std::vector<Member> members_;
  absl::flat_hash_map<std::uint64_t, Micros> onsets_;
};

}  // namespace rasmine::ranking
