#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/predict/history/places.hpp"
#include "kernels/predict/settings.hpp"

namespace rasmine::predict {

// What became of a warning.
struct WarningOutcome {
  bool is_true = false;
  // From this time on the next warning may be raised.
  Micros closed = 0;
};

// `next_failure` is the first after raised + lead.
inline WarningOutcome outcome_of(Micros raised, Micros next_failure, Horizon horizon,
                                 Target target = Target::kIncident) {
  const Micros end = raised + horizon.reach();
  return {next_failure <= end, is_known_later(target) ? end : std::min(next_failure, end)};
}

// The open warnings of several predictors, by place and predictor: when each was raised, or
// kLongAgo.
struct OpenWarnings {
  absl::flat_hash_map<PlaceId, std::vector<Micros>> raised;

  // Drops those that have run out by `time`. `horizons` is by predictor.
  void expire(Micros time, std::span<const Horizon> horizons) {
    absl::erase_if(raised, [&](auto& place) {
      for (std::size_t i = 0; i < horizons.size(); ++i) {
        if (time >= place.second[i] + horizons[i].reach()) place.second[i] = kLongAgo;
      }
      return std::ranges::max(place.second) == kLongAgo;
    });
  }
  bool operator==(const OpenWarnings&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    serialize_map(archive, raised);
  }
};

}  // namespace rasmine::predict
