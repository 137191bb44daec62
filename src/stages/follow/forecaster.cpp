#include "stages/follow/forecaster.hpp"

#include <boost/serialization/array.hpp>

#include "io/model/ras_model.hpp"
#include "kernels/runs/type_key.hpp"
#include "mpi/serialize.hpp"
#include "stages/ingest/summarise.hpp"

namespace rasmine::stages {
namespace {

constexpr std::size_t kHeldBytesPerLog = 24 << 10;
// A model has up to kMostTypes fatal types and as many others. This leaves room for new ones.
constexpr std::size_t kMostLiveTypes = 4 * kMostTypes;

}  // namespace

Forecaster::Forecaster(predict::Model model, predict::Periods excluded,
                       predict::Predictor::Sink sink)
    : excluded_(std::move(excluded)),
      sink_(std::move(sink)),
      predictor_(std::make_unique<predict::Predictor>(std::move(model), excluded_, sink_)),
      compressor_(predictor_->model().thresholds) {
  index_types();
}

void Forecaster::index_types() {
  id_of_type_.clear();
  const predict::Vocabulary& vocabulary = model().vocabulary;
  for (std::uint32_t id = 0, count = vocabulary.size(); id < count; ++id) {
    const EventType type = vocabulary.type(id);
    id_of_type_[type_key(type)] = predictor_->type_id(type);
  }
}

bool Forecaster::replace_model(predict::Model model) {
  const bool kept = predictor_->replace_model(model);
  if (!kept) {
    compressor_ = OnlineCompressor(model.thresholds, compressor_.state());
    predictor_ = std::make_unique<predict::Predictor>(std::move(model), excluded_, sink_);
  }
  index_types();
  return kept;
}

Forecaster::Arrival Forecaster::add(Record record, std::string_view type_key, Signal signal) {
  if (record.time < released_ - kGreatestSkew) return Arrival::kTooLate;
  const Arrival arrival = record.time < released_ ? Arrival::kLate : Arrival::kInTime;
  record.time = std::max(record.time, released_);
  held_.hold(record, type_key, signal);
  return arrival;
}

void Forecaster::release(Micros before) {
  held_.release(before, most_held_bytes_, std::bind_front(&Forecaster::feed, this));
  predictor_->flush();
}

void Forecaster::make_room_for(std::size_t logs) {
  most_held_bytes_ = std::max(most_held_bytes_, logs * kHeldBytesPerLog);
}

std::size_t Forecaster::open_warnings(Micros now) const {
  const Micros reach = model().fitted.main().horizon.reach();
  return std::ranges::count_if(predictor_->warner().open().raised,
                               [&](const auto& place) { return place.second[0] + reach > now; });
}

bool Forecaster::is_open(predict::PlaceId place, Micros time) const {
  const auto& raised = predictor_->warner().open().raised;
  const auto found = raised.find(place);
  return found != raised.end() && found->second[0] == time;
}

bool Forecaster::turn_back(Micros time) {
  held_.drop_after(time + kGreatestSkew);
  if (released_ <= time + kGreatestSkew) return false;
  released_ = kLongAgo;
  duplicates_ = {};
  compressor_ = OnlineCompressor(model().thresholds);
  predictor_ = std::make_unique<predict::Predictor>(model(), excluded_, sink_);
  index_types();
  return true;
}

void Forecaster::feed(const Record& record, std::string_view type, Signal signal) {
  released_ = record.time;
  Piece piece;
  piece.first = record.time;
  piece.role = compressor_.add(record, type);
  const bool fatal = is_fatal_key(type);
  if ((fatal || signal != Signal::kNone) && is_duplicate(record, fatal, signal)) return;
  if (!piece.starts_run() && !fatal) return;
  piece.type = id_of(type);
  predictor_->feed(piece, record.location);
}

bool Forecaster::is_duplicate(const Record& record, bool fatal, Signal signal) {
  if (signal == Signal::kState) {
    if (auto line = reasons_.read_maintenance(record.time, record.message))
      maintenance_.add(*std::move(line));
  }
  const std::string_view node = model().hierarchy.node_of(record.location);
  if (is_scheduler_failure(signal) && !node.empty() &&
      maintenance_.holds(node, record.time, model().hierarchy)) {
    duplicates_.is_duplicate(node, record.time, false, Signal::kSetDown);
  }
  return duplicates_.is_duplicate(node, record.time, fatal, signal);
}

std::uint32_t Forecaster::id_of(std::string_view type) {
  const auto known = id_of_type_.find(absl::string_view(type.data(), type.size()));
  if (known != id_of_type_.end()) return known->second;
  if (id_of_type_.size() >= kMostLiveTypes)
    return predictor_->type_id(rare_type(is_fatal_key(type)));
  return id_of_type_[std::string(type)] = predictor_->type_id(type_from_key(type));
}

io::ForecastState Forecaster::state() const {
  return {io::encode_ras_model(model()) + mpi::to_archive(*predictor_, boost::archive::no_header),
          io::kRasModelVersion,
          compressor_.state(),
          held_,
          released_,
          duplicates_,
          maintenance_};
}

void Forecaster::restore(io::ForecastState state) {
  std::string_view bytes = state.predictor;
  predictor_ = std::make_unique<predict::Predictor>(
      io::decode_ras_model(bytes, state.model_version, "the state's model"), excluded_, sink_);
  mpi::read_archive(bytes, *predictor_, boost::archive::no_header);
  compressor_ = OnlineCompressor(model().thresholds, state.chains);
  held_ = std::move(state.held);
  released_ = state.released;
  duplicates_ = std::move(state.duplicates);
  maintenance_ = std::move(state.maintenance);
  index_types();
}

}  // namespace rasmine::stages
