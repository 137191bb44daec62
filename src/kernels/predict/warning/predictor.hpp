#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "kernels/predict/history/tracker.hpp"
#include "kernels/predict/model.hpp"
#include "kernels/predict/warning/warning.hpp"

namespace rasmine::predict {

// Applies a model to a stream of pieces, in bounded memory. It joins the tracker, the warner and
// explain(), just as the evaluation does.
class Predictor {
 public:
  using Sink = std::function<void(const Warning&)>;

  Predictor(Model model, Periods excluded, Sink sink);
  Predictor(const Predictor&) = delete;

  // Its vocabulary grows with the types that are new to it.
  const Model& model() const { return model_; }

  // The id to put in Piece::type. It holds until the model is replaced.
  std::uint32_t type_id(const EventType& type);

  // Pieces come in time order, and those of one time stamp in the store's order. A single record is
  // a piece too. A time stamp's warnings come out when a later piece arrives, or at flush().
  void feed(const Piece& piece, std::string_view location) {
    tracker_.feed(piece, model_.vocabulary.traits(piece.type), location, on_snapshot_);
  }
  // The same for a caller that has looked the location up in the model's hierarchy.
  void feed(const Piece& piece, const HistoryTracker::LocatedPiece& where) {
    tracker_.feed(piece, model_.vocabulary.traits(piece.type), where, on_snapshot_);
  }
  void flush() { tracker_.flush(on_snapshot_); }
  // From now on it only follows the log, which is much quicker, and raises no warning.
  void mute() {
    tracker_.wants = [](PlaceId /*place*/, Micros /*time*/) { return false; };
  }
  Warner& warner() { return warner_; }

  // Keeps the recent past and the open warnings. Returns false, and changes nothing, if the model
  // sees logs differently: with another scope, target, look-back, hierarchy or thresholds.
  bool replace_model(Model model);

  // The state, which belongs with model().
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& tracker_& warner_.open();
  }

 private:
  void index_types();

  Model model_;
  std::map<std::pair<std::string, bool>, std::uint32_t> ids_;
  HistoryTracker tracker_;
  Warner warner_;
  Warner::Sink on_trigger_;
  SnapshotSink on_snapshot_;
};

}  // namespace rasmine::predict
