#pragma once

#include <absl/container/flat_hash_set.h>

#include <span>
#include <vector>

#include "io/store/timeline.hpp"
#include "kernels/predict/facts.hpp"
#include "kernels/predict/history/places.hpp"
#include "kernels/predict/history/tracker.hpp"
#include "kernels/predict/slices.hpp"
#include "mpi/partition.hpp"
#include "stages/context.hpp"
#include "stages/predict/piece_reader.hpp"

namespace rasmine::stages {

using predict::Slice;

struct PlaceRuns {
  predict::PlaceId place = predict::kMachine;
  std::uint64_t runs = 0;
};

// One rank's part of a pass over the log. Consecutive ranks form a group, which has consecutive
// slices, and each of its ranks watches some of the places in them. No result depends on either.
struct LogShare {
  std::span<const Slice> slices;
  // As ranges of ranks. The next group is the one with the following slice, and is empty at the
  // end.
  mpi::Share group;
  mpi::Share next_group;
  // Unused in a group of one.
  absl::flat_hash_set<predict::PlaceId> places;

  bool watches(predict::PlaceId place) const { return group.size() == 1 || places.contains(place); }
};

// `places` is empty at machine scope. A group has at most `most_in_group` ranks.
LogShare share_log(std::span<const Slice> slices, std::span<const PlaceRuns> places,
                   std::size_t most_in_group, int rank, int ranks);

// A store, seen under one choice of settings: its failures, folds and slices.
class SlicedLog {
 public:
  // Collective.
  SlicedLog(Context& context, const io::Timeline& timeline, const predict::Settings& settings);

  Context& context() const { return context_; }
  const io::Timeline& timeline() const { return timeline_; }
  PieceReader& reader() { return reader_; }
  const predict::TrainingFacts& facts() const { return facts_; }
  const predict::Settings& settings() const { return facts_.settings; }

  // Collective. Fills TrainingFacts::in_mass_failure, which only scoring needs.
  void tell_mass_failures_apart();

  // Divides by time where there are slices enough, since every rank of a group reads all its
  // pieces.
  LogShare share_for_learning() const;
  // The blocks from `first_block` on. Divides by place first, since an open warning ties one
  // place's slices together, and nothing ties places.
  LogShare share_for_replay(std::size_t first_block) const;

  predict::HistoryTracker tracker(bool with_activity) const;

  // Gives the sink the snapshots in `period` at the share's places, after enough of the past to
  // warm up a new tracker. before(time) is called ahead of each piece that the tracker is fed.
  template <class Before>
  void play(const LogShare& share, Period period, predict::HistoryTracker& tracker,
            const predict::SnapshotSink& sink, Before&& before) {
    const Micros start = warm_up(share, period.first, tracker);
    const bool with_activity = tracker.options().with_activity;
    const bool located = tracker.options().needs_locations();
    const predict::EnclosingPlaces nowhere;
    reader_.walk({start, period.last}, [&](const Piece& piece, LocatedBlock& block) {
      const predict::TypeTraits traits = facts_.vocabulary.traits(piece.type);
      if (!traits.fatal && !(located ? piece.starts_run() : piece.starts_event())) return;
      const predict::EnclosingPlaces& places = located ? block.places(piece) : nowhere;
      const bool watched = share.watches(places.place);
      if (!watched && !with_activity) return;
      before(piece.first);
      tracker.feed(piece, traits, {block.location(piece), places, watched}, sink);
    });
    tracker.flush(sink);
  }
  void play(const LogShare& share, Period period, predict::HistoryTracker& tracker,
            const predict::SnapshotSink& sink) {
    play(share, period, tracker, sink, [](Micros /*time*/) {});
  }

  std::uint64_t pieces_played() const { return reader_.pieces_walked(); }

 private:
  // Finds the failures and the places, and returns how the runs fall on the days.
  std::vector<predict::DayCounts> take_census();
  // Replaces the incidents with the failures of a target that is known later.
  void take_labels();
  // Tells the tracker of earlier failures, and returns where to start feeding it.
  Micros warm_up(const LogShare& share, Micros first, predict::HistoryTracker& tracker) const;

  Context& context_;
  const io::Timeline& timeline_;
  predict::TrainingFacts facts_;
  // Not predicted, but part of a tracker's past, in time order: the machine's failures when the
  // scope is a place, those in maintenance, and all incidents when the target is known later.
  predict::FailureList machine_failures_;
  predict::FailureList excluded_failures_;
  predict::FailureList incidents_;
  std::vector<PlaceRuns> places_;
  std::vector<Slice> slices_;
  PieceReader reader_;
};

}  // namespace rasmine::stages
