#include "kernels/predict/periods.hpp"

#include <algorithm>

namespace rasmine::predict {

Periods intersect(const Periods& periods, Period other) {
  Periods common;
  for (const Period& period : periods) {
    const Period part{std::max(period.first, other.first), std::min(period.last, other.last)};
    if (part.first <= part.last) common.push_back(part);
  }
  return common;
}

Periods subtract(Periods periods, const Periods& removed) {
  for (const Period& cut : removed) {
    Periods rest;
    for (const Period& period : periods) {
      if (period.first < cut.first) {
        rest.push_back({period.first, std::min(period.last, cut.first - 1)});
      }
      if (period.last > cut.last) {
        rest.push_back({std::max(period.first, cut.last + 1), period.last});
      }
    }
    periods = std::move(rest);
  }
  return periods;
}

Micros total_length(const Periods& periods) {
  Micros length = 0;
  for (const Period& period : periods) length += period.last - period.first + 1;
  return length;
}

Micros length_within(const Periods& periods, Period other) {
  Micros length = 0;
  auto period = std::ranges::lower_bound(periods, other.first, {}, &Period::last);
  for (; period != periods.end() && period->first <= other.last; ++period) {
    length += std::min(period->last, other.last) - std::max(period->first, other.first) + 1;
  }
  return length;
}

Periods observed_periods(Periods periods, const Periods& holes, const Periods& excluded) {
  Periods off;
  for (const Period& hole : holes) off.push_back({hole.first + 1, hole.last - 1});
  return subtract(subtract(std::move(periods), off), excluded);
}

}  // namespace rasmine::predict
