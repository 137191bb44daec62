#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/base/time.hpp"
#include "kernels/predict/observing/places.hpp"

namespace rasmine::predict {

// Counts in which an event fades by a factor of e in 5 minutes, in an hour and in a day.
using Counts = std::array<float, 3>;
inline constexpr std::size_t kMinutes = 0;
inline constexpr std::size_t kHourly = 1;
inline constexpr std::size_t kDaily = 2;

// A type that was seen within the look-back window.
struct RecentType {
  std::uint32_t type = 0;
  std::uint32_t category = 0;
  Micros age = 0;
  Counts counts{};
  bool fatal = false;
  // Its event is at this snapshot, and is its first in this minute or opens a failure.
  bool arriving = false;
  // Its event is at this snapshot, and is its first in this failure.
  bool opening = false;
};

// What has gone on at a place, or on the whole machine. Times are in seconds.
enum Pulse : std::uint8_t {
  kEventsMinutes,
  kEventsHourly,
  kEventsDaily,
  kFatalMinutes,
  kFatalHourly,
  kFatalDaily,
  kSinceEvent,
  kSinceFailure,
  kSinceSecondFailure,
  kSinceThirdFailure,
  kFailuresDaily,
  kFailuresWeekly,
  kPulseSize
};

struct Surroundings {
  std::array<float, kPulseSize> own{};
  std::array<float, kPulseSize> machine{};
  Counts runs{};
  // Counts of non-fatal runs by level: at the busiest place, and at this snapshot's.
  std::array<Counts, kPlaceLevels> hottest{};
  std::array<Counts, kPlaceLevels> here{};
};

// A flood of distinct messages would otherwise cost the square of their number.
inline constexpr std::size_t kMostRecentTypes = 256;

// What is known at one place once all records of one instant are in.
struct Snapshot {
  Micros time = 0;
  PlaceId place = kMachine;
  bool has_event = false;
  bool has_fatal_event = false;
  // What is predicted has just happened, and that is known.
  bool has_failure = false;
  // Some type is arriving. Learnt predictors look at salient snapshots only, so a storm of events
  // costs and weighs no more than one event a minute. Only then are the fields below filled.
  bool salient = false;
  // By type: those of this instant, the latest kMostRecentTypes, and the observer's needed ones.
  std::vector<RecentType> recent;
  Surroundings surroundings;
};

}  // namespace rasmine::predict
