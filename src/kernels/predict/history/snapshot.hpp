#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/base/time.hpp"
#include "kernels/predict/history/places.hpp"

namespace rasmine::predict {

// Decayed counts, in which an event fades by a factor of e in 5 minutes, in an hour and in a day.
using CountsByScale = std::array<float, 3>;
inline constexpr std::array<std::int64_t, 3> kScaleMinutes = {5, 60, kDay / kMinute};
inline constexpr std::size_t kMinutes = 0;
inline constexpr std::size_t kHourly = 1;
inline constexpr std::size_t kDaily = 2;

// A type that was seen within the look-back window.
struct RecentType {
  std::uint32_t type = 0;
  std::uint32_t category = 0;
  Micros age = 0;
  CountsByScale counts{};
  bool fatal = false;
  // Its event is at this snapshot, and is its first in this minute or opens a failure.
  bool sighted = false;
  // Its event is at this snapshot, and is its first in this failure.
  bool first_in_failure = false;
};

// What has gone on at a place, or on the whole machine. Times are in seconds.
enum Summary : std::uint8_t {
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
  kSummarySize
};

struct Activity {
  std::array<float, kSummarySize> own{};
  std::array<float, kSummarySize> machine{};
  CountsByScale runs{};
  // CountsByScale of non-fatal runs by level: at the busiest place, and at this snapshot's.
  std::array<CountsByScale, kPlaceLevels> busiest{};
  std::array<CountsByScale, kPlaceLevels> here{};
};

// A flood of distinct messages would otherwise cost the square of their number.
inline constexpr std::size_t kMostRecentTypes = 256;

// What is known at one place once all records of one time stamp are in.
struct Snapshot {
  Micros time = 0;
  PlaceId place = kMachine;
  bool has_event = false;
  bool has_fatal_event = false;
  // What is predicted has just happened, and that is known.
  bool has_failure = false;
  // Some type is sighted. Learnt predictors look at snapshots with a sighting only, so a storm of
  // events costs and weighs no more than one event a minute. Only then are the fields below filled.
  bool has_sighting = false;
  // By type: those of this time stamp, the latest kMostRecentTypes, and the tracker's needed ones.
  std::vector<RecentType> recent;
  Activity activity;
};

}  // namespace rasmine::predict
