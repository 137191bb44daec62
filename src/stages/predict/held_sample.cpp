#include "stages/predict/held_sample.hpp"

#include "mpi/dataflow.hpp"

#include <numeric>

namespace rasmine::stages {
namespace {

using predict::SampledPeriod;

// A salient snapshot as it travels, apart from its sightings.
struct SentSnapshot {
  Micros time;
  predict::PlaceId place;
  predict::Surroundings surroundings;
  double weight;
  std::uint32_t sightings;
  bool starts_period;
};

void even_out(mpi::Communicator& comm, std::vector<SampledPeriod>& sample,
              std::span<const predict::Periods> sets) {
  std::vector<std::uint64_t> costs;
  for (const SampledPeriod& sampled : sample) {
    const auto holds = [&](const auto& set) {
      return predict::contains(set, sampled.snapshots[0].time);
    };
    costs.push_back(sampled.snapshots.size() * (1 + std::ranges::count_if(sets, holds)));
  }
  const auto totals = comm.all_gather_value(std::reduce(costs.begin(), costs.end()));
  const std::uint64_t total = std::reduce(totals.begin(), totals.end());
  std::uint64_t before = std::reduce(totals.begin(), totals.begin() + comm.rank());

  std::vector<std::vector<SentSnapshot>> heads(comm.size());
  std::vector<std::vector<predict::RecentType>> sightings(comm.size());
  auto cost = costs.begin();
  for (SampledPeriod& sampled : std::exchange(sample, {})) {
    const std::uint64_t to = (before + *cost / 2) * comm.size() / total;
    before += *cost++;
    if (std::cmp_equal(to, comm.rank())) {
      sample.push_back(std::move(sampled));
      continue;
    }
    for (const predict::Snapshot& one : sampled.snapshots) {
      heads[to].push_back({one.time, one.place, one.surroundings, sampled.weight,
                           static_cast<std::uint32_t>(one.recent.size()),
                           &one == sampled.snapshots.data()});
      sightings[to].insert(sightings[to].end(), one.recent.begin(), one.recent.end());
    }
  }
  const std::vector<predict::RecentType> received =
      dist::flattened(comm.exchange(std::move(sightings)));
  auto next = received.begin();
  for (const std::vector<SentSnapshot>& of_rank : comm.exchange(std::move(heads))) {
    for (const SentSnapshot& sent : of_rank) {
      if (sent.starts_period) sample.push_back({sent.weight, {}});
      sample.back().snapshots.push_back({.time = sent.time,
                                         .place = sent.place,
                                         .salient = true,
                                         .recent = {next, next + sent.sightings},
                                         .surroundings = sent.surroundings});
      next += sent.sightings;
    }
  }
}

}  // namespace

HeldSample spread_sample(mpi::Communicator& comm, const predict::TrainingFacts& facts,
                         std::vector<SampledPeriod> sample,
                         std::span<const predict::Periods> sets) {
  const auto place_and_time = [](const SampledPeriod& sampled) {
    return std::pair(sampled.snapshots[0].place, sampled.snapshots[0].time);
  };
  std::ranges::sort(sample, {}, place_and_time);
  if (comm.size() > 1) {
    even_out(comm, sample, sets);
    std::ranges::sort(sample, {}, place_and_time);
  }
  HeldSample held;
  std::size_t count = 0;
  for (const SampledPeriod& sampled : sample) count += sampled.snapshots.size();
  held.snapshots.reserve(count);
  held.points.reserve(count);
  for (const SampledPeriod& sampled : sample) {
    for (const predict::Snapshot& snapshot : sampled.snapshots) {
      const Micros next =
          facts.failures.next_time(snapshot.place, snapshot.time + facts.settings.horizon.lead);
      held.snapshots.push_back(&snapshot);
      held.points.push_back({snapshot.place, snapshot.time, next, sampled.weight});
    }
  }
  held.periods = std::move(sample);
  return held;
}

}  // namespace rasmine::stages
