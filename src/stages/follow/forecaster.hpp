#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>

#include "io/live/live_state.hpp"
#include "kernels/predict/warning/predictor.hpp"
#include "stages/nodes/reason_rules.hpp"

namespace rasmine::stages {

// Puts classified records in order, compresses them as ingest would, and feeds the predictor
// with all but a scheduler's duplicates.
class Forecaster {
 public:
  Forecaster(predict::Model model, predict::Periods excluded, predict::Predictor::Sink sink);

  const predict::Model& model() const { return predictor_->model(); }
  // Returns whether the recent past and the open warnings could be kept.
  bool replace_model(predict::Model model);

  // They tell which reservations are for maintenance, and in which zone their times are.
  void use_options(const io::ReadOptions& reading) { reasons_ = ReasonRules(reading); }

  enum class Arrival { kInTime, kLate, kTooLate };
  // A late record counts as of the last one released, and one that is too late is left out.
  Arrival add(Record record, std::string_view type_key, Signal signal);
  // Raises the warnings of the records earlier than `before`.
  void release(Micros before);
  // Forgets all that it has been fed, if that has gone past `time`. Returns whether it had.
  bool turn_back(Micros time);
  // Lets it hold the last read of so many logs.
  void make_room_for(std::size_t logs);

  // The time of the last record that it has been fed, or kLongAgo.
  Micros released() const { return released_; }
  // The warnings that no failure has closed, and whose cover has not ended by `now`.
  std::size_t open_warnings(Micros now) const;
  // Whether the warning that was raised at `time` is still open, by the records fed so far.
  bool is_open(predict::PlaceId place, Micros time) const;

  io::ForecastState state() const;
  // The model is then the saved one.
  void restore(io::ForecastState state);

 private:
  void feed(const Record& record, std::string_view type, Signal signal);
  bool is_duplicate(const Record& record, bool fatal, Signal signal);
  std::uint32_t id_of(std::string_view type);
  void index_types();

  predict::Periods excluded_;
  predict::Predictor::Sink sink_;
  std::unique_ptr<predict::Predictor> predictor_;
  OnlineCompressor compressor_;
  nodes::DuplicateFilter duplicates_;
  ReasonRules reasons_{io::ReadOptions()};
  nodes::LiveReservations maintenance_;
  ReorderBuffer held_;
  std::size_t most_held_bytes_ = 128 << 20;
  Micros released_ = kLongAgo;
  absl::flat_hash_map<std::string, std::uint32_t> id_of_type_;
};

}  // namespace rasmine::stages
