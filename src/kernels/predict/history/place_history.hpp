#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/predict/history/recency_list.hpp"
#include "kernels/predict/history/snapshot.hpp"
#include "kernels/predict/settings.hpp"
#include "kernels/predict/vocabulary.hpp"

namespace rasmine::predict {

// The CountsByScale, and a lane to spare, in one vector register.
using CountLanes = float __attribute__((vector_size(16)));

// What is left of each of the CountsByScale after some minutes.
CountLanes decay_over(std::int64_t minutes);
extern const std::array<CountLanes, 4096> kDecayByMinutes;

// Fades in whole minutes, so that counting an event is an addition.
struct DecayedCounts {
  std::int64_t minute = 0;
  std::array<float, 4> lanes{};

  [[gnu::always_inline]] CountLanes lanes_at(std::int64_t now) const {
    const std::int64_t elapsed = std::max<std::int64_t>(now - minute, 0);
    const CountLanes decayed =
        std::bit_cast<CountLanes>(lanes) *
        (elapsed < std::ssize(kDecayByMinutes) ? kDecayByMinutes[elapsed] : decay_over(elapsed));
    return decayed >= 1e-4F ? decayed : 0;
  }
  [[gnu::always_inline]] CountsByScale at(std::int64_t now) const {
    const CountLanes decayed = lanes_at(now);
    return {decayed[0], decayed[1], decayed[2]};
  }
  [[gnu::always_inline]] CountLanes set(std::int64_t now, CountLanes counts) {
    minute = now;
    lanes = std::bit_cast<decltype(lanes)>(counts);
    return counts;
  }
  // Returns the new counts.
  [[gnu::always_inline]] CountLanes add(std::int64_t now) { return set(now, lanes_at(now) + 1); }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    CountsByScale counts = {lanes[0], lanes[1], lanes[2]};
    archive& minute& counts;
    lanes = {counts[0], counts[1], counts[2]};
  }
};

// Which of the types within a look-back to list. Those of the present time stamp always are.
struct TypeQuery {
  Micros look_back = 0;
  bool with_counts = false;
  // No more of the latest than this, and a time stamp's types either all or none.
  std::size_t most = std::numeric_limits<std::size_t>::max();
  // These are listed however many others came after them.
  std::span<const std::uint32_t> needed{};
};

// The recent past of one place, or of the whole machine.
class PlaceHistory {
 public:
  std::string name;

  // Returns whether these fatal records start an incident. `last` may lie ahead, but the answer
  // for a later `first` depends only on the records before it.
  bool note_fatal_records(Period records, Micros incident_gap);
  void note_failure(Micros time);
  void note_event(Micros time, std::uint32_t type, TypeTraits traits, Target target);

  // As much of that as summary() tells.
  void count_event(Micros time, bool fatal);
  // Takes in all earlier events of one type. The types come in the order of their `last`.
  void restore(std::uint32_t type, TypeTraits traits, Micros last, const DecayedCounts& counts);

  // Fills the time and the flags of the snapshot.
  void mark(Micros time, Snapshot& snapshot) const;
  void list_recent(Micros time, const TypeQuery& query, std::vector<RecentType>& recent) const;
  std::array<float, kSummarySize> summary(Micros time) const;

  void rename_types(const std::vector<std::uint32_t>& new_ids, const Vocabulary& vocabulary);

  // Returns whether nothing is left.
  bool forget_old(Micros time);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    std::vector<TypeState> types = types_.values();
    archive& name& types& events_& fatal_events_& last_event_& event_before_& last_fatal_event_;
    archive& last_sighting_& incident_& fatal_until_& failures_& daily_failures_& weekly_failures_;
    if constexpr (Archive::is_loading::value) types_ = RecencyList(types);
  }

 private:
  struct TypeState {
    std::uint32_t type = 0;
    TypeTraits traits;
    Micros last = kLongAgo;
    Micros sighted_at = kLongAgo;
    Micros first_in_failure_at = kLongAgo;
    DecayedCounts counts;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive& type& traits.category& traits.fatal& last& sighted_at& first_in_failure_at& counts;
    }
  };

  RecencyList<TypeState> types_;
  DecayedCounts events_;
  DecayedCounts fatal_events_;
  Micros last_event_ = kLongAgo;
  Micros event_before_ = kLongAgo;
  Micros last_fatal_event_ = kLongAgo;
  Micros last_sighting_ = kLongAgo;
  Micros incident_ = kLongAgo;
  Micros fatal_until_ = kLongAgo;
  // Latest first.
  std::array<Micros, 3> failures_{kLongAgo, kLongAgo, kLongAgo};
  // Decayed counts, as of the latest failure.
  double daily_failures_ = 0;
  double weekly_failures_ = 0;
};

}  // namespace rasmine::predict
