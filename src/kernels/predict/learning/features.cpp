#include "kernels/predict/learning/features.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/base/phrase.hpp"

namespace rasmine::predict {
namespace {

constexpr std::array<std::string_view, 3> kLately = {"in the last minutes", "in the last hour",
                                                     "in the last day"};

struct NameTables {
  const Vocabulary& vocabulary;
  const LocationHierarchy& hierarchy;

  std::string_view level(std::size_t index) const {
    const std::vector<LocationLevel>& levels = hierarchy.levels();
    return index < levels.size() ? std::string_view(levels[index].name) : "place";
  }
};

std::string in_words(double seconds) {
  return say_duration(seconds).text();
}

std::string about(float count, std::string_view what, std::string_view when) {
  if (count < 0.5F) return fmt::format("no {} {}", what, when);
  if (count < 1.5F && what.ends_with('s')) what.remove_suffix(1);
  return fmt::format("about {:.0f} {} {}", count, what, when);
}

// Each group below calls emit(value, words), where words(names) says what the value means.

template <class Emit>
void emit_summary(const std::array<float, kSummarySize>& summary, std::string_view where,
                  Emit& emit) {
  const auto add = [&](std::size_t index, auto words) {
    emit(summary[index], [&](const NameTables&) { return words(summary[index]).append(where); });
  };
  for (std::size_t scale = 0; scale < kLately.size(); ++scale) {
    add(kEventsMinutes + scale, [&](float n) { return about(n, "events", kLately[scale]); });
    add(kFatalMinutes + scale, [&](float n) { return about(n, "fatal events", kLately[scale]); });
  }
  add(kSinceEvent, [](float time) { return in_words(time) + " since the event before"; });
  add(kSinceFailure, [](float time) { return in_words(time) + " since the last failure"; });
  add(kSinceSecondFailure, [](float time) { return "2 failures in " + in_words(time); });
  add(kSinceThirdFailure, [](float time) { return "3 failures in " + in_words(time); });
  add(kFailuresDaily, [](float n) { return about(n, "failures", kLately[kDaily]); });
  add(kFailuresWeekly, [](float n) { return about(n, "failures", "in the last week"); });
}

template <class Emit>
void emit_places(const Activity& activity, Emit& emit) {
  for (std::size_t scale = 0; scale < kLately.size(); ++scale) {
    emit(activity.runs[scale],
         [&](const NameTables&) { return about(activity.runs[scale], "runs", kLately[scale]); });
  }
  for (std::size_t level = 0; level < kPlaceLevels; ++level) {
    for (const std::size_t scale : {kMinutes, kHourly}) {
      for (const bool here : {false, true}) {
        const float runs = (here ? activity.here : activity.busiest)[level][scale];
        emit(runs, [&](const NameTables& names) {
          return about(runs, "runs",
                       fmt::format("in {} {} {}", here ? "this" : "one", names.level(level),
                                   kLately[scale]));
        });
      }
    }
  }
}

template <class Emit>
void emit_base(const Snapshot& snapshot, const BaseModel& base, Emit& emit) {
  const auto emit_rule = [&](const Rule* rule) {
    emit(rule == nullptr ? 0 : rule->confidence, [&](const NameTables& names) {
      return rule == nullptr ? "no rule matches"
                             : describe_rule(*rule, base.rules.window(), names.vocabulary);
    });
  };
  const auto emit_recurrence = [&](const Statistical::Match& match) {
    emit(match.confidence(), [&](const NameTables& names) {
      return match.recurrence == nullptr
                 ? "no recent failure of a kind that repeats"
                 : describe_recurrence(match, base.statistical, names.vocabulary);
    });
  };
  const RuleSet::Matches rules = base.rules.match(snapshot);
  const Statistical::Matches recurrences = base.statistical.match(snapshot);
  emit_rule(rules.best_sighted);
  emit_recurrence(recurrences.best_sighted);
  emit_rule(rules.best);
  emit_recurrence(recurrences.best);
  emit(rules.count,
       [&](const NameTables&) { return fmt::format("{} of the rules matching", rules.count); });
}

// The recent types, each weighed by how strongly it has foretold failures.
template <class Emit>
void emit_lifts(const Snapshot& snapshot, const BaseModel& base, Emit& emit) {
  const auto lift_of = [&](const RecentType& seen) -> double {
    return seen.type < base.type_lifts.size() ? base.type_lifts[seen.type] : 0;
  };
  for (const Micros age : {Micros{0}, 10 * kMinute, kHour}) {
    constexpr double kNone = -1e30;
    double highest = kNone;
    double sum = 0;
    for (const RecentType& seen : snapshot.recent) {
      const auto counts = static_cast<double>(seen.age <= age);
      sum += counts * lift_of(seen);
      highest = std::max(highest, counts * lift_of(seen) + (1 - counts) * kNone);
    }
    const auto words = [&](const NameTables& names) {
      const auto top = std::ranges::find_if(snapshot.recent, [&](const RecentType& seen) {
        return seen.age <= age && lift_of(seen) == highest;
      });
      if (highest <= 0) return std::string("no event that tends to precede failures");
      return fmt::format("{}, which makes a failure {:.1f} times as likely",
                         names.vocabulary.name(top->type), std::exp(lift_of(*top)));
    };
    emit(highest == kNone ? 0 : highest, words);
    emit(sum, words);
  }
}

template <class Emit>
void emit_clock(const Snapshot& snapshot, Horizon horizon, const Weibull& gaps, Emit& emit) {
  const double start =
      snapshot.activity.own[kSinceFailure] + static_cast<double>(horizon.lead) / kSecond;
  const double hazard = gaps.hazard(start, start + static_cast<double>(horizon.window) / kSecond);
  emit(hazard, [&](const NameTables&) {
    return fmt::format("a hazard of {:.0f}%, {} after the last failure", 100 * hazard,
                       in_words(snapshot.activity.own[kSinceFailure]));
  });
  const std::int64_t day = floor_divide(snapshot.time, kDay);
  const std::int64_t hour = (snapshot.time - day * kDay) / kHour;
  emit(hour, [&](const NameTables&) { return fmt::format("the time of day ({:02}h UTC)", hour); });
  // The epoch fell on a Thursday.
  const std::int64_t weekday = (day % 7 + 10) % 7;
  emit(weekday, [&](const NameTables&) {
    constexpr std::array kDays = {"Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur", "Sun"};
    return fmt::format("it is {}day (UTC)", kDays[weekday]);
  });
}

// A type's rate of late over its rate in the last day. The added events keep a rare type's first
// sighting from looking like a storm.
float burst_of(const RecentType& seen, std::size_t scale) {
  constexpr CountsByScale kPerDay = {288, 24, 1};
  return seen.counts[scale] / (seen.counts[kDaily] / kPerDay[scale] + 1);
}

template <class Emit>
void emit_variety(const Snapshot& snapshot, Emit& emit) {
  for (const Micros age : {5 * kMinute, kHour}) {
    const auto types = std::ranges::count_if(
        snapshot.recent, [&](const RecentType& seen) { return seen.age <= age; });
    emit(types, [&](const NameTables&) {
      return fmt::format("{} kinds of event in {}", types, format_duration(age));
    });
  }
  for (const std::size_t scale : {kMinutes, kHourly}) {
    const auto burst = [&](const RecentType& seen) { return burst_of(seen, scale); };
    float highest = 0;
    for (const RecentType& seen : snapshot.recent) highest = std::max(highest, burst(seen));
    emit(highest, [&](const NameTables& names) {
      const RecentType top =
          snapshot.recent.empty() ? RecentType{} : std::ranges::max(snapshot.recent, {}, burst);
      return fmt::format("{} at {:.1f} times its usual rate {}", names.vocabulary.name(top.type),
                         burst(top), kLately[scale]);
    });
  }
}

template <class Emit>
void emit_types(const FeatureSet& features, const Snapshot& snapshot, Emit& emit) {
  // The low bits of a type rule out most searches, and in a small vocabulary all that would fail.
  std::array<std::uint32_t, 128> slots{};
  for (std::size_t index = snapshot.recent.size(); index > 0; --index)
    slots[snapshot.recent[index - 1].type % slots.size()] = index;
  const RecentType absent;
  for (const std::uint32_t type : features.types) {
    const std::size_t slot = slots[type % slots.size()];
    const RecentType* found = slot == 0 ? &absent : &snapshot.recent[slot - 1];
    if (slot != 0 && found->type != type) [[unlikely]] {
      const auto at = std::ranges::lower_bound(snapshot.recent, type, {}, &RecentType::type);
      found = at == snapshot.recent.end() || at->type != type ? &absent : &*at;
    }
    const bool seen = found != &absent;
    for (const std::size_t scale : {kMinutes, kHourly}) {
      const float count = found->counts[scale];
      emit(count, [&](const NameTables& names) {
        if (!seen || count >= 1.5F)
          return about(count, names.vocabulary.name(type) + " events", kLately[scale]);
        if (found->age < kSecond) return names.vocabulary.name(type) + " just now";
        return fmt::format("{} {} ago", names.vocabulary.name(type),
                           in_words(static_cast<double>(found->age) / kSecond));
      });
    }
  }
  for (const std::uint32_t category : features.categories) {
    double count = 0;
    for (const RecentType& seen : snapshot.recent) {
      count += seen.counts[kHourly] * static_cast<float>(seen.category == category);
    }
    emit(count, [&](const NameTables& names) {
      return about(static_cast<float>(count),
                   names.vocabulary.categories().at(category) + " events", kLately[kHourly]);
    });
  }
}

template <class Emit>
void emit_all(const FeatureSet& features, const Snapshot& snapshot, const BaseModel& base,
              Emit emit) {
  emit_base(snapshot, base, emit);
  emit_lifts(snapshot, base, emit);
  emit_summary(snapshot.activity.own, features.scoped ? " here" : "", emit);
  if (features.scoped) emit_summary(snapshot.activity.machine, " on the machine", emit);
  emit_places(snapshot.activity, emit);
  emit_clock(snapshot, base.horizon, features.gaps, emit);
  emit_variety(snapshot, emit);
  emit_types(features, snapshot, emit);
}

}  // namespace

void FeatureSet::compute(const Snapshot& snapshot, const BaseModel& base,
                         std::span<float> values) const {
  float* next = values.data();
  emit_all(*this, snapshot, base,
           [&](auto value, const auto& /*words*/) { *next++ = static_cast<float>(value); });
}

std::size_t FeatureSet::size() const {
  std::size_t count = 0;
  const BaseModel untrained;
  emit_all(*this, Snapshot{}, untrained, [&](auto /*value*/, const auto& /*words*/) { ++count; });
  return count;
}

std::string FeatureSet::describe(std::size_t feature, const Snapshot& snapshot,
                                 const BaseModel& base, const Vocabulary& vocabulary,
                                 const LocationHierarchy& hierarchy) const {
  std::string text;
  std::size_t index = 0;
  emit_all(*this, snapshot, base, [&](auto /*value*/, const auto& words) {
    if (index++ == feature) text = words(NameTables{vocabulary, hierarchy});
  });
  return text;
}

std::string list_in_words(const std::vector<std::string>& words) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    text.append(i == 0 ? "" : i + 1 == words.size() ? " and " : ", ").append(words[i]);
  }
  return text;
}

std::string describe_rule(const Rule& rule, Micros window, const Vocabulary& vocabulary) {
  return fmt::format("{}{}, which a failure followed {} of {} times",
                     list_in_words(vocabulary.names(rule.body)),
                     rule.body.size() > 1 ? " within " + format_duration(window) : "",
                     rule.evidence.followed, rule.evidence.seen);
}

std::string describe_recurrence(const Statistical::Match& match, const Statistical& model,
                                const Vocabulary& vocabulary) {
  const std::uint32_t type = match.failure->type;
  return fmt::format(
      "the earlier failure {}: another followed {} {} of {} times", vocabulary.name(type),
      model.by_type.contains(type) ? "it" : "its category, " + vocabulary.category(type) + ",",
      match.recurrence->evidence.followed, match.recurrence->evidence.seen);
}

}  // namespace rasmine::predict
