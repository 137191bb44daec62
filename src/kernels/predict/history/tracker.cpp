#include "kernels/predict/history/tracker.hpp"

#include <algorithm>

namespace rasmine::predict {

HistoryTracker::HistoryTracker(TrackerOptions options)
    : options_(std::move(options)), place_cache_(options_.hierarchy, options_.settings.scope) {}

void HistoryTracker::feed(const Piece& piece, TypeTraits traits, std::string_view location,
                          const SnapshotSink& sink) {
  const bool located = options_.needs_locations();
  if (!traits.fatal && !(located ? piece.starts_run() : piece.starts_event())) return;
  feed(piece, traits, {location, place_cache_.find(located ? location : "")}, sink);
}

void HistoryTracker::feed(const Piece& piece, TypeTraits traits, const LocatedPiece& where,
                          const SnapshotSink& sink) {
  if (piece.first != now_) {
    if (!pending_.empty()) flush(sink);
    advance(piece.first);
  }
  const bool fails = note(machine_, piece, traits, piece.starts_event());
  const bool matters = fails || piece.starts_event();
  const auto& [location, entry, watched] = where;
  if (options_.with_activity && !in_maintenance_) {
    if (piece.starts_run() && !traits.fatal) locations_.count_run(now_, entry.levels);
    // At a scope a warning has its place, and needs no hint to one.
    if (piece.starts_run() && !options_.settings.scoped())
      locations_.note_hint(now_, piece.type, location);
    if (fails) locations_.note_failure(now_, location);
  }
  if (!options_.settings.scoped()) {
    if (matters && pending_.empty()) pending_.push_back({kMachine, entry.levels});
  } else if (watched && entry.place != kMachine) {
    PlaceHistory& history = histories_[entry.place];
    if (history.name.empty()) history.name = entry.name;
    if (note(history, piece, traits, piece.starts_run()) || piece.starts_run()) {
      pending_.push_back({entry.place, entry.levels});
    }
  }
}

bool HistoryTracker::note(PlaceHistory& history, const Piece& piece, TypeTraits traits,
                          bool is_event) const {
  const Target target = options_.settings.target;
  const bool starts_incident =
      traits.fatal &&
      history.note_fatal_records({piece.first, piece.last()}, options_.incident_gap);
  if (in_maintenance_) return false;
  const bool fails = target == Target::kEvent ? traits.fatal && is_event : starts_incident;
  if (fails) history.note_failure(now_);
  if (!is_event) return fails;
  // At a scope, only the machine's summary is asked for.
  if (&history == &machine_ && options_.settings.scoped()) {
    history.count_event(now_, traits.fatal);
  } else {
    history.note_event(now_, piece.type, traits, target);
  }
  return fails;
}

void HistoryTracker::advance(Micros time) {
  now_ = time;
  in_maintenance_ = !options_.excluded.empty() && contains(options_.excluded, time);
  if (time < next_day_) return;
  const Micros midnight = floor_divide(time, kDay) * kDay;
  next_day_ = midnight + kDay;
  const Micros before = midnight - options_.settings.look_back();
  machine_.forget_old(before);
  locations_.forget_old(midnight, options_.settings.look_back());
  for (auto entry = histories_.begin(); entry != histories_.end();) {
    const auto current = entry++;
    if (current->second.forget_old(before)) histories_.erase(current);
  }
}

void HistoryTracker::flush(const SnapshotSink& sink) {
  if (pending_.size() > 1) {
    std::ranges::stable_sort(pending_, {}, &Pending::place);
    const auto same_place = [](const Pending& a, const Pending& b) { return a.place == b.place; };
    pending_.erase(std::unique(pending_.begin(), pending_.end(), same_place), pending_.end());
  }
  for (const Pending& pending : pending_) {
    if (!wants || wants(pending.place, now_)) emit(pending, sink);
  }
  pending_.clear();
}

void HistoryTracker::emit(const Pending& pending, const SnapshotSink& sink) {
  const PlaceHistory& history = pending.place == kMachine ? machine_ : histories_.at(pending.place);
  snapshot_.place = pending.place;
  history.mark(now_, snapshot_);
  if (is_known_later(options_.settings.target)) snapshot_.has_failure = false;
  snapshot_.recent.clear();
  if (snapshot_.has_sighting) {
    const std::size_t most = options_.with_activity ? kMostRecentTypes : needed_types_.size();
    history.list_recent(
        now_, {options_.settings.look_back(), options_.with_activity, most, needed_types_},
        snapshot_.recent);
    if (options_.with_activity) {
      snapshot_.activity.own = history.summary(now_);
      if (pending.place != kMachine) snapshot_.activity.machine = machine_.summary(now_);
      locations_.describe(now_, pending.levels, snapshot_.activity);
    }
  }
  sink(snapshot_);
}

void HistoryTracker::recall(const Failure& failure, std::string_view first_location) {
  PlaceHistory& history = failure.place == kMachine ? machine_ : histories_[failure.place];
  history.note_fatal_records({failure.time, failure.last}, options_.incident_gap);
  if (contains(options_.excluded, failure.time)) return;
  history.note_failure(failure.time);
  if (failure.place == kMachine) locations_.note_failure(failure.time, first_location);
}

void HistoryTracker::rename_types(const std::vector<std::uint32_t>& new_ids,
                                  const Vocabulary& vocabulary) {
  machine_.rename_types(new_ids, vocabulary);
  for (auto& entry : histories_) entry.second.rename_types(new_ids, vocabulary);
  locations_.rename_types(new_ids);
}

void HistoryTracker::need_types(std::vector<std::uint32_t> types) {
  std::ranges::sort(types);
  types.erase(std::unique(types.begin(), types.end()), types.end());
  needed_types_ = std::move(types);
}

std::vector<RecentType> HistoryTracker::recent(PlaceId place, Micros time) const {
  std::vector<RecentType> recent;
  const auto found = histories_.find(place);
  if (place != kMachine && found == histories_.end()) return recent;
  const PlaceHistory& history = place == kMachine ? machine_ : found->second;
  history.list_recent(time, {options_.settings.look_back()}, recent);
  return recent;
}

std::vector<LocationHint> HistoryTracker::hints(Micros time) const {
  return locations_.hints(time, options_.settings.look_back());
}

std::string HistoryTracker::place_name(PlaceId place) const {
  const auto found = histories_.find(place);
  return found == histories_.end() ? std::string() : found->second.name;
}

}  // namespace rasmine::predict
