#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/predict/history/place_history.hpp"
#include "kernels/predict/history/places.hpp"

namespace rasmine::predict {

// A location that the recent past points to.
struct LocationHint {
  // The type of the run that started there, or one of the two below.
  std::uint32_t source = 0;
  Micros time = 0;
  std::string_view location;
};

inline constexpr std::uint32_t kFailedLast = 0xffffffff;
inline constexpr std::uint32_t kFailedEarlier = 0xfffffffe;

// The last few locations of something, in a ring.
struct LatestLocations {
  std::array<Micros, 4> times{kLongAgo, kLongAgo, kLongAgo, kLongAgo};
  std::array<std::string, 4> locations;
  std::uint32_t newest = 0;

  void push(Micros time, std::string_view location);
  void append(const LatestLocations& later);
  Micros latest() const { return std::ranges::max(times); }

  RASMINE_FIELDS(times, locations, newest)
};

// Where runs have lately started, which the events no longer tell.
class RecentLocations {
 public:
  // Of a non-fatal run, in the places that enclose it.
  void count_run(Micros time, const std::array<PlaceId, kPlaceLevels>& levels);
  // Of any run.
  void note_hint(Micros time, std::uint32_t type, std::string_view location);
  void note_failure(Micros time, std::string_view location);
  // These take in all earlier runs. There are about `places` to come.
  void restore(const DecayedCounts& runs,
               const absl::flat_hash_map<std::uint32_t, LatestLocations>& by_type,
               std::size_t places);
  void restore_place(std::size_t level, PlaceId place, const DecayedCounts& runs);

  // Fills the activity's counts of runs. `levels` enclose the snapshot's place.
  void describe(Micros time, const std::array<PlaceId, kPlaceLevels>& levels,
                Activity& activity) const;
  // In no order, and valid until the next change.
  std::vector<LocationHint> hints(Micros time, Micros look_back) const;
  void rename_types(const std::vector<std::uint32_t>& new_ids);
  void forget_old(Micros time, Micros look_back);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    std::vector<LatestLocations> by_type;
    for (const auto& [type, ring] : latest_) {
      if (type >= by_type.size()) by_type.resize(type + 1);
      by_type[type] = ring;
    }
    archive& by_type& failed_& runs_& busiest_;
    if constexpr (Archive::is_loading::value) {
      latest_.clear();
      for (std::uint32_t type = 0; type < by_type.size(); ++type) {
        if (by_type[type].latest() != kLongAgo) latest_[type] = std::move(by_type[type]);
      }
    }
    serialize_map(archive, runs_by_place_);
  }

 private:
  // By type, for those of the last day or so.
  absl::flat_hash_map<std::uint32_t, LatestLocations> latest_;
  LatestLocations failed_;
  DecayedCounts runs_;
  std::array<DecayedCounts, kPlaceLevels> busiest_;
  absl::flat_hash_map<PlaceId, DecayedCounts> runs_by_place_;
};

// How often the hints of one source named the place that then failed, counted at each of the two
// narrowest levels.
struct HintRecord {
  std::uint64_t given = 0;
  std::uint64_t right = 0;

  HintRecord& operator+=(const HintRecord& more) {
    given += more.given;
    right += more.right;
    return *this;
  }
};

using HintRecords = std::map<std::uint32_t, HintRecord>;

struct RankedLocation {
  std::string location;
  double score = 0;

  bool operator==(const RankedLocation&) const = default;
};

// The likeliest locations of a coming failure, best first.
std::vector<RankedLocation> rank_locations(std::span<const LocationHint> hints,
                                           const HintRecords& records);

}  // namespace rasmine::predict
