#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <vector>

#include "kernels/ranking/calendar.hpp"
#include "kernels/ranking/census.hpp"
#include "kernels/ranking/channels.hpp"
#include "kernels/ranking/neighbourhood.hpp"

namespace rasmine::ranking {

// What every rank knows of the whole machine.
struct Machine {
  Machine(Calendar its_calendar, Channels its_channels, Neighbourhood its_neighbourhood,
          Census its_census);

  Calendar calendar;
  Channels channels;
  Neighbourhood neighbourhood;
  Census census;
  // For each step, the count at the slowest half-life at which kExcessOutages begins.
  std::vector<float> usual_outages;
  // At the time of the list.
  std::uint64_t nodes = 0;
  std::uint64_t own_outages = 0;
  // For the dates in reasons.
  absl::TimeZone zone;
};

}  // namespace rasmine::ranking
