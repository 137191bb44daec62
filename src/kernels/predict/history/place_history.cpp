#include "kernels/predict/history/place_history.hpp"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace rasmine::predict {
namespace {

constexpr Micros kWeek = 7 * kDay;
constexpr Micros kTypeMemory = kWeek;
constexpr Micros kFailureMemory = 90 * kDay;

double decayed(double count, Micros elapsed, Micros scale) {
  if (elapsed > kFailureMemory) return 0;
  return count * std::exp(-static_cast<double>(elapsed) / static_cast<double>(scale));
}

float seconds(Micros elapsed, Micros most) {
  return static_cast<float>(static_cast<double>(std::min(elapsed, most)) / kSecond);
}

}  // namespace

CountLanes decay_over(std::int64_t minutes) {
  const auto factor = [&](std::size_t scale) {
    // Cut short before the floats become subnormal and slow.
    const double exponent =
        static_cast<double>(minutes) / static_cast<double>(kScaleMinutes[scale]);
    return exponent > 30 ? 0.0F : static_cast<float>(std::exp(-exponent));
  };
  return CountLanes{factor(kMinutes), factor(kHourly), factor(kDaily), 0};
}

const std::array<CountLanes, 4096> kDecayByMinutes = [] {
  std::array<CountLanes, 4096> table{};
  for (std::size_t minutes = 0; minutes < table.size(); ++minutes) {
    table[minutes] = decay_over(static_cast<std::int64_t>(minutes));
  }
  return table;
}();

bool PlaceHistory::note_fatal_records(Period records, Micros incident_gap) {
  const bool starts = records.first > fatal_until_ + incident_gap;
  if (starts) incident_ = records.first;
  fatal_until_ = std::max(fatal_until_, records.last);
  return starts;
}

void PlaceHistory::note_failure(Micros time) {
  daily_failures_ = decayed(daily_failures_, time - failures_[0], kDay) + 1;
  weekly_failures_ = decayed(weekly_failures_, time - failures_[0], kWeek) + 1;
  failures_ = {time, failures_[0], failures_[1]};
}

void PlaceHistory::note_event(Micros time, std::uint32_t type, TypeTraits traits, Target target) {
  const std::int64_t minute = floor_divide(time, kMinute);
  TypeState& state = types_.make_latest({.type = type, .traits = traits, .counts = {}});
  const bool opens = traits.fatal && (target == Target::kEvent || state.last < incident_);
  if (opens) state.first_in_failure_at = time;
  if (opens || state.last < minute * kMinute) state.sighted_at = last_sighting_ = time;
  state.last = time;
  state.counts.add(minute);
  count_event(time, traits.fatal);
}

void PlaceHistory::count_event(Micros time, bool fatal) {
  (fatal ? fatal_events_ : events_).add(floor_divide(time, kMinute));
  if (fatal) last_fatal_event_ = time;
  if (time != last_event_) event_before_ = std::exchange(last_event_, time);
}

void PlaceHistory::restore(std::uint32_t type, TypeTraits traits, Micros last,
                           const DecayedCounts& counts) {
  types_.make_latest({.type = type, .traits = traits, .last = last, .counts = counts});
  DecayedCounts& all = traits.fatal ? fatal_events_ : events_;
  all.set(counts.minute, all.lanes_at(counts.minute) + counts.lanes_at(counts.minute));
  last_event_ = last;
}

void PlaceHistory::mark(Micros time, Snapshot& snapshot) const {
  snapshot.time = time;
  snapshot.has_event = last_event_ == time;
  snapshot.has_fatal_event = last_fatal_event_ == time;
  snapshot.has_failure = failures_[0] == time;
  snapshot.has_sighting = last_sighting_ == time;
}

void PlaceHistory::list_recent(Micros time, const TypeQuery& query,
                               std::vector<RecentType>& recent) const {
  absl::InlinedVector<const TypeState*, 64> states;
  // The latest time stamp that is left out for lack of room.
  Micros crowded_out = kLongAgo;
  types_.walk_back([&](const TypeState& state) {
    if (time - state.last > query.look_back) return false;
    if (states.size() >= query.most && state.last != time) {
      crowded_out = state.last;
      return false;
    }
    states.push_back(&state);
    return true;
  });
  if (crowded_out != kLongAgo) {
    while (!states.empty() && states.back()->last == crowded_out) states.pop_back();
    for (const std::uint32_t type : query.needed) {
      const TypeState* const state = types_.find(type);
      if (state != nullptr && state->last <= crowded_out && time - state->last <= query.look_back)
        states.push_back(state);
    }
  }

  // A few types are put in their places by counting, which mispredicts nothing.
  const bool few = states.size() <= 24;
  if (!few) std::ranges::sort(states, {}, &TypeState::type);
  const std::int64_t minute = floor_divide(time, kMinute);
  recent.resize(states.size());
  for (std::size_t i = 0; i < states.size(); ++i) {
    const TypeState& state = *states[i];
    std::size_t position = few ? 0 : i;
    for (const TypeState* other : std::span(states.data(), few ? states.size() : 0))
      position += static_cast<std::size_t>(other->type < state.type);
    recent[position] = {state.type,
                        state.traits.category,
                        time - state.last,
                        query.with_counts ? state.counts.at(minute) : CountsByScale{},
                        state.traits.fatal,
                        state.sighted_at == time,
                        state.first_in_failure_at == time};
  }
}

std::array<float, kSummarySize> PlaceHistory::summary(Micros time) const {
  const std::int64_t minute = floor_divide(time, kMinute);
  std::array<float, kSummarySize> summary{};
  std::ranges::copy(events_.at(minute), summary.begin() + kEventsMinutes);
  std::ranges::copy(fatal_events_.at(minute), summary.begin() + kFatalMinutes);
  summary[kSinceEvent] = seconds(time - (last_event_ == time ? event_before_ : last_event_), kDay);
  for (std::size_t back = 0; back < failures_.size(); ++back) {
    summary[kSinceFailure + back] = seconds(time - failures_[back], kFailureMemory);
  }
  summary[kFailuresDaily] = static_cast<float>(decayed(daily_failures_, time - failures_[0], kDay));
  summary[kFailuresWeekly] =
      static_cast<float>(decayed(weekly_failures_, time - failures_[0], kWeek));
  return summary;
}

void PlaceHistory::rename_types(const std::vector<std::uint32_t>& new_ids,
                                const Vocabulary& vocabulary) {
  std::vector<TypeState> states = types_.values();
  for (TypeState& state : states) {
    state.type = new_ids[state.type];
    state.traits = vocabulary.traits(state.type);
  }
  types_ = RecencyList(states);
}

bool PlaceHistory::forget_old(Micros time) {
  std::vector<TypeState> states = types_.values();
  const auto is_old = [&](const TypeState& state) { return time - state.last > kTypeMemory; };
  if (std::erase_if(states, is_old) > 0) types_ = RecencyList(states);
  return states.empty() && time - std::max(failures_[0], fatal_until_) > kFailureMemory;
}

}  // namespace rasmine::predict
