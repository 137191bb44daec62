#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/predict/history/failures.hpp"
#include "kernels/predict/history/place_history.hpp"
#include "kernels/predict/history/recent_locations.hpp"
#include "kernels/predict/history/snapshot.hpp"
#include "kernels/predict/history/sums.hpp"
#include "kernels/predict/periods.hpp"
#include "kernels/predict/settings.hpp"
#include "kernels/runs/run.hpp"

namespace rasmine::predict {

struct TrackerOptions {
  Settings settings;
  Micros incident_gap = Thresholds{}.incident_gap;
  // Maintenance, whose events and failures are ignored.
  Periods excluded;
  LocationHierarchy hierarchy;
  // Whether to follow locations and fill Snapshot::activity. Rules need neither.
  bool with_activity = true;

  bool needs_locations() const { return with_activity || settings.scoped(); }
};

using SnapshotSink = std::function<void(const Snapshot&)>;

// Turns pieces into snapshots, from the past alone and in bounded memory. Training and prediction
// both see the log through it. At machine scope its events are those of the store; at a place
// they are the runs that start there.
class HistoryTracker {
 public:
  explicit HistoryTracker(TrackerOptions options);

  // Pieces come in the store's order. A time stamp's snapshots reach the sink when a later piece
  // comes, or at flush().
  void feed(const Piece& piece, TypeTraits traits, std::string_view location,
            const SnapshotSink& sink);
  // The same for a caller that has looked the location up, and leaves some places to others.
  struct LocatedPiece {
    std::string_view location;
    const EnclosingPlaces& places;
    bool watched = true;
  };
  void feed(const Piece& piece, TypeTraits traits, const LocatedPiece& where,
            const SnapshotSink& sink);
  void flush(const SnapshotSink& sink);

  // Tells of a failure from before the first piece. Those of one place come in time order.
  void recall(const Failure& failure, std::string_view first_location);
  // At machine scope, tells of all else from before the first piece.
  void restore(const HistorySums& past, const Vocabulary& vocabulary) {
    past.restore(machine_, vocabulary);
    if (options_.with_activity) past.restore(locations_);
  }

  // Moves the state to another vocabulary: `new_ids` is by old id.
  void rename_types(const std::vector<std::uint32_t>& new_ids, const Vocabulary& vocabulary);

  // The state as of `time`, which is no earlier than the last piece. The sightings have no counts.
  std::vector<RecentType> recent(PlaceId place, Micros time) const;
  std::vector<LocationHint> hints(Micros time) const;
  std::string place_name(PlaceId place) const;

  // Snapshots list these whenever they are recent, even in a flood of others. Without activity
  // they may list no others but those of their own time stamp.
  void need_types(std::vector<std::uint32_t> types);

  // If set, the snapshots that it declines are not made.
  std::function<bool(PlaceId place, Micros time)> wants;

  const TrackerOptions& options() const { return options_; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& now_& next_day_& in_maintenance_& machine_& locations_& pending_;
    serialize_map(archive, histories_);
  }

 private:
  struct Pending {
    PlaceId place = kMachine;
    std::array<PlaceId, kPlaceLevels> levels{};

    RASMINE_FIELDS(place, levels)
  };

  void advance(Micros time);
  // Returns whether the piece starts a failure on this history.
  bool note(PlaceHistory& history, const Piece& piece, TypeTraits traits, bool is_event) const;
  void emit(const Pending& pending, const SnapshotSink& sink);

  TrackerOptions options_;
  PlaceCache place_cache_;
  Micros now_ = kLongAgo;
  Micros next_day_ = kLongAgo;
  bool in_maintenance_ = false;
  PlaceHistory machine_;
  absl::flat_hash_map<PlaceId, PlaceHistory> histories_;
  RecentLocations locations_;
  // The places at which something happened at now_.
  std::vector<Pending> pending_;
  std::vector<std::uint32_t> needed_types_;
  Snapshot snapshot_;
};

}  // namespace rasmine::predict
