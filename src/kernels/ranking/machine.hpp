#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/ranking/calendar.hpp"
#include "kernels/ranking/history.hpp"

namespace rasmine::ranking {

// A covariate is one kind of evidence about a node. These are in every log.
enum Covariate : std::uint32_t {
  // 1 for every node.
  kBaseRate,
  kOwnOutages,
  // Its own outages beyond the machine's mean and one standard deviation. A few nodes fail far more
  // often than the rest, so the tenth outage says more than the first.
  kExcessOutages,
  // Its own outages by their length, counted from their end.
  kRepairsWithinHour,
  kRepairsWithinDay,
  kLongerRepairs,
  kVictims,
  // Non-fatal records of every type.
  kAllErrors,
  kFixedCovariates,
};

// Those up to here are in every model. Any other has to earn its place.
inline constexpr std::uint32_t kCoreCovariates = kExcessOutages + 1;

// The log's own covariates follow the fixed ones.
struct Covariates {
  // Above the node, for the own outages of its neighbours.
  std::vector<std::string> levels;
  // The categories of outages, sorted.
  std::vector<std::string> causes;
  // The types of records, sorted.
  std::vector<std::string> kinds;

  std::uint32_t of_level(std::size_t level) const {
    return static_cast<std::uint32_t>(kFixedCovariates + level);
  }
  std::uint32_t of_cause(std::size_t cause) const { return of_level(levels.size() + cause); }
  std::uint32_t of_kind(std::size_t kind) const { return of_cause(causes.size() + kind); }
  std::uint32_t size() const { return of_kind(kinds.size()); }
};

struct Feature {
  Faded value{};
  std::uint32_t covariate = 0;
};

// Visits each step at which the node is known and then fails, as far as can be told when the
// step's horizon is over: visit(step, History::fails_until).
void for_each_failing_step(const Calendar& calendar, const History& history, auto&& visit) {
  const std::uint32_t settled = calendar.settled_steps(calendar.now());
  std::uint32_t step = calendar.step_after(history.first_seen);
  for (const KnownDowntime& downtime : history.downtimes) {
    if (downtime.own_until <= downtime.start) continue;
    step = std::max(step, calendar.settled_steps(downtime.start));
    for (; step < settled && calendar.time(step) <= downtime.start; ++step) {
      const Micros end = calendar.time(step) + calendar.horizon();
      const Micros until = history.fails_until(calendar.time(step), end);
      if (until >= end) visit(step, until);
    }
  }
}

// Counts of nodes at each step.
class RiskSet {
 public:
  explicit RiskSet(const Calendar& calendar) : counts_(2 * std::size_t{calendar.steps()}) {}

  void add(const Calendar& calendar, const History& history) {
    const std::uint32_t step = calendar.step_after(history.first_seen);
    if (step < calendar.steps()) ++counts_[2 * std::size_t{step}];
    for_each_failing_step(calendar, history,
                          [&](std::size_t failing, Micros) { ++counts_[2 * failing + 1]; });
  }
  // For adding up the ranks' counts.
  std::span<std::uint64_t> counts() { return counts_; }

  // The nodes that this step is the first to know.
  std::uint64_t newcomers(std::size_t step) const { return counts_[2 * step]; }
  std::uint64_t failing(std::size_t step) const { return counts_[2 * step + 1]; }
  std::uint64_t all_failing() const {
    std::uint64_t all = 0;
    for (std::size_t step = 0; 2 * step < counts_.size(); ++step) all += failing(step);
    return all;
  }

 private:
  std::vector<std::uint64_t> counts_;
};

// The place that every node lies in.
inline constexpr std::uint64_t kWholeMachine = 0;

std::uint64_t place_key(std::size_t level, std::string_view name);

// What the own outages in one place add to its count between two steps.
struct PlaceChange {
  std::uint64_t place = 0;
  std::uint32_t step = 0;
  std::int32_t outages = 0;
  FadedSum faded;
};

// The node's own outages, in each of its places and in the whole machine. One that turns out to be
// part of a mass failure is taken back at the step that learns of it.
void add_outages(const Calendar& calendar, const History& history,
                 std::vector<PlaceChange>& changes);

// Leaves one change for each place and step, in that order.
void merge_changes(std::vector<PlaceChange>& changes);

// The own outages of every place, step by step.
class Neighbourhood {
 public:
  // The changes are merged, and those of one place follow each other.
  explicit Neighbourhood(std::vector<PlaceChange> changes);
  Neighbourhood(const Neighbourhood&) = delete;
  Neighbourhood(Neighbourhood&&) = default;

  std::span<const PlaceChange> changes(std::uint64_t place) const;

 private:
  std::vector<PlaceChange> changes_;
  absl::flat_hash_map<std::uint64_t, std::span<const PlaceChange>> places_;
};

// Follows one place's faded count through the steps, from the first and leaving none out.
class PlaceCount {
 public:
  explicit PlaceCount(std::span<const PlaceChange> changes) : rest_(changes) {}

  void advance(std::uint32_t step, Faded fading) {
    value_ *= fading;
    if (!rest_.empty() && rest_[0].step == step) {
      value_ += rest_[0].faded.value();
      rest_ = rest_.subspan(1);
    }
    value_ = flush_to_zero(value_);
  }
  Faded value() const { return value_; }

 private:
  Faded value_{};
  std::span<const PlaceChange> rest_;
};

// What every rank knows of the whole machine.
struct MachineSurvey {
  MachineSurvey(Calendar its_calendar, Covariates its_covariates, Neighbourhood its_neighbourhood,
                RiskSet its_risk_set);

  Calendar calendar;
  Covariates covariates;
  Neighbourhood neighbourhood;
  RiskSet risk_set;
  // For each step, the count at the slowest half-life at which kExcessOutages begins.
  std::vector<float> usual_outages;
  // At the time of the list.
  std::uint64_t nodes = 0;
  std::uint64_t own_outages = 0;
  // For the dates in reasons.
  absl::TimeZone zone;
};

}  // namespace rasmine::ranking
