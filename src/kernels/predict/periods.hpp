#pragma once

#include <vector>

#include "kernels/runs/periods.hpp"

namespace rasmine::predict {

// Sorted and disjoint.
using Periods = std::vector<Period>;

inline bool contains(const Periods& periods, Micros time) {
  return overlaps(periods, {time, time});
}

Periods intersect(const Periods& periods, Period other);
Periods subtract(Periods periods, const Periods& removed);
Micros total_length(const Periods& periods);
Micros length_within(const Periods& periods, Period other);

// Without the time in which the machine was not watched: maintenance, and gaps in the log.
Periods observed_periods(Periods periods, const Periods& holes, const Periods& excluded);

}  // namespace rasmine::predict
