#pragma once

#include <span>
#include <vector>

#include "kernels/runs/block.hpp"

namespace rasmine::nodes {

// The time in which a machine was watched.
struct Observation {
  // From the first record to the last record or end.
  Period period;
  // Sorted. Nothing is known of the time between the two ends of each.
  std::vector<Period> gaps;

  bool holds(Micros time) const;
  // How much of the time from `from` to `to` was observed.
  Micros length_within(Micros from, Micros to) const;
};

// Of the silences between a log's bursts of records, those that are far too long for a log that is
// otherwise so busy. The bursts are in order, and more than a day apart.
std::vector<Period> find_gaps(std::span<const Incident> bursts);

}  // namespace rasmine::nodes
