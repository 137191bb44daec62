#pragma once

#include <set>
#include <string>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/records/location_hierarchy.hpp"

namespace rasmine::nodes {

// A reservation as one line of the log made, changed or deleted it. A deleted one has no nodes.
struct Reservation {
  std::string name;
  Micros logged = 0;
  std::string nodes{};
  Micros start = 0;
  Micros end = 0;
  // The line's type in the store.
  std::uint32_t type = 0;

  auto operator<=>(const Reservation&) const = default;
  RASMINE_FIELDS(name, logged, nodes, start, end, type)
};

// Takes the lines in any order. Cuts each to the time in which it was the latest word on its
// reservation, and drops those that never took effect.
std::vector<Reservation> reservations_in_effect(std::vector<Reservation> lines);

// The same for a log that is still being written.
class LiveReservations {
 public:
  // In time order. It forgets the reservations that are over.
  void add(Reservation line);
  bool holds(std::string_view node, Micros time, const LocationHierarchy& hierarchy);

  RASMINE_FIELDS(latest_)

 private:
  // One for each name.
  std::vector<Reservation> latest_;
  // For each of those, once it has been asked about.
  std::vector<std::set<std::string, std::less<>>> nodes_;
};

}  // namespace rasmine::nodes
