#include "kernels/ranking/machine.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/base/hash.hpp"

namespace rasmine::ranking {

std::uint64_t place_key(std::size_t level, std::string_view name) {
  return stable_hash(name, level + 1) | 1;
}

void add_outages(const Calendar& calendar, const History& history,
                 std::vector<PlaceChange>& changes) {
  const auto add_change = [&](Micros start, std::uint32_t step, std::int32_t outages) {
    PlaceChange change{kWholeMachine, step, outages, {}};
    change.faded.add(faded_over(calendar.time(step) - start) * static_cast<float>(outages));
    changes.push_back(change);
    for (const NodePlace& place : history.places) {
      if (!place.name.empty()) changes.emplace_back(change).place = place.key;
    }
  };
  for (const KnownDowntime& downtime : history.downtimes) {
    if (downtime.own_until <= downtime.start) continue;
    const std::uint32_t seen = calendar.step_after(downtime.start);
    const std::uint32_t unmasked = calendar.step_after(downtime.own_until);
    if (unmasked == seen) continue;
    add_change(downtime.start, seen, 1);
    if (unmasked < calendar.steps()) add_change(downtime.start, unmasked, -1);
  }
}

void merge_changes(std::vector<PlaceChange>& changes) {
  const auto key = [](const PlaceChange& change) { return std::pair(change.place, change.step); };
  std::ranges::sort(changes, {}, key);
  std::size_t kept = 0;
  for (const PlaceChange& change : changes) {
    if (kept == 0 || key(changes[kept - 1]) != key(change)) {
      changes[kept++] = change;
      continue;
    }
    changes[kept - 1].outages += change.outages;
    changes[kept - 1].faded.add(change.faded);
  }
  changes.resize(kept);
}

Neighbourhood::Neighbourhood(std::vector<PlaceChange> changes) : changes_(std::move(changes)) {
  for (const PlaceChange& change : changes_) {
    std::span<const PlaceChange>& of_place = places_[change.place];
    of_place = {of_place.empty() ? &change : of_place.data(), &change + 1};
  }
}

std::span<const PlaceChange> Neighbourhood::changes(std::uint64_t place) const {
  const auto found = places_.find(place);
  return found == places_.end() ? std::span<const PlaceChange>() : found->second;
}

MachineSurvey::MachineSurvey(Calendar its_calendar, Covariates its_covariates,
                             Neighbourhood its_neighbourhood, RiskSet its_risk_set)
    : calendar(std::move(its_calendar)),
      covariates(std::move(its_covariates)),
      neighbourhood(std::move(its_neighbourhood)),
      risk_set(std::move(its_risk_set)) {
  PlaceCount all(neighbourhood.changes(kWholeMachine));
  for (std::uint32_t step = 0; step < calendar.steps(); ++step) {
    all.advance(step, calendar.fading(step));
    nodes += risk_set.newcomers(step);
    const float mean = all.value()[kSlowestLane] / std::max(static_cast<float>(nodes), 1.0F);
    usual_outages.push_back(mean + std::sqrt(mean));
  }
  for (const PlaceChange& change : neighbourhood.changes(kWholeMachine)) {
    own_outages += change.outages;
  }
}

}  // namespace rasmine::ranking
