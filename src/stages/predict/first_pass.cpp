#include "stages/predict/first_pass.hpp"

#include "mpi/dataflow.hpp"

#include <algorithm>
#include <numeric>

namespace rasmine::stages {
namespace {

// Each block is sampled by itself, so that a busy one does not thin out another's sample.
constexpr std::uint64_t kSnapshotsPerBlock = 12'000;
constexpr std::size_t kClueLevels = 2;

class EventSetCollector {
 public:
  EventSetCollector(const predict::TrainingFacts& facts,
                    std::span<const predict::TrainingPeriods> sets)
      : facts_(facts),
        sets_(sets),
        rule_windows_(facts.settings.rule_windows()),
        book_(facts.hierarchy, ""),
        clues_(sets.size()) {}

  // The observer has been fed all that came more than a lead before the failure.
  void add(const predict::Failure& failure, const predict::Observer& observer) {
    const Micros end = failure.time - facts_.settings.horizon.lead;
    const std::size_t before = precursors_.size();
    for (const predict::RecentType& seen : observer.recent(failure.place, end)) {
      if (seen.fatal || seen.age > rule_windows_.back()) continue;
      precursors_.push_back({seen.type, predict::shortest_window_for(seen.age, rule_windows_)});
    }
    lengths_.push_back({static_cast<std::uint32_t>(&failure - facts_.failures.all().data()),
                        static_cast<std::uint32_t>(precursors_.size() - before)});
    if (failure.place == predict::kMachine && observer.options().with_surroundings) {
      add_clues(failure, observer.clues(end));
    }
  }

  // Both are collective.
  predict::Precursors join_precursors(mpi::Communicator& comm) {
    const std::vector<Length> lengths = dist::concatenate(comm, std::move(lengths_));
    std::vector<predict::Precursor> by_rank = dist::concatenate(comm, std::move(precursors_));
    const bool in_order = std::ranges::is_sorted(lengths, {}, &Length::failure);
    predict::Precursors joined{std::vector<predict::Precursor>(in_order ? 0 : by_rank.size()),
                               std::vector<std::uint64_t>(lengths.size() + 1)};
    for (const Length& one : lengths) joined.begins[one.failure + 1] = one.precursors;
    std::partial_sum(joined.begins.begin(), joined.begins.end(), joined.begins.begin());
    if (in_order) return {std::move(by_rank), std::move(joined.begins)};
    auto next = by_rank.begin();
    for (const Length& one : lengths) {
      std::copy_n(next, one.precursors, joined.all.data() + joined.begins[one.failure]);
      next += one.precursors;
    }
    return joined;
  }

  std::vector<predict::ClueRecords> join_clues(mpi::Communicator& comm) const {
    struct Sum {
      std::uint32_t set;
      std::uint32_t source;
      predict::ClueRecord record;
    };
    std::vector<Sum> mine;
    for (std::uint32_t set = 0; set < clues_.size(); ++set) {
      for (const auto& [source, record] : clues_[set]) mine.push_back({set, source, record});
    }
    std::vector<predict::ClueRecords> all(clues_.size());
    for (const Sum& sum : dist::concatenate(comm, std::move(mine)))
      all[sum.set][sum.source] += sum.record;
    return all;
  }

 private:
  struct Length {
    std::uint32_t failure;
    std::uint32_t precursors;
  };

  void add_clues(const predict::Failure& failure, std::span<const predict::Clue> clues) {
    predict::ClueRecords records;
    const std::size_t levels = std::min(kClueLevels, book_.levels());
    for (const predict::Clue& clue : clues) {
      const auto struck = facts_.failures.detail(failure).struck(clue.location, book_);
      records[clue.source] +=
          {levels,
           static_cast<std::uint64_t>(std::count(struck.begin(), struck.begin() + levels, true))};
    }
    for (std::size_t set = 0; set < sets_.size(); ++set) {
      if (!predict::contains(sets_[set].periods, failure.time)) continue;
      for (const auto& [source, record] : records) clues_[set][source] += record;
    }
  }

  const predict::TrainingFacts& facts_;
  std::span<const predict::TrainingPeriods> sets_;
  std::vector<Micros> rule_windows_;
  predict::PlaceBook book_;
  std::vector<Length> lengths_;
  std::vector<predict::Precursor> precursors_;
  std::vector<predict::ClueRecords> clues_;
};

// Collective. The ranks that share a block agree on how much of it is kept.
std::vector<predict::SampledPeriod> take_samples(mpi::Communicator& comm,
                                                 std::vector<predict::PeriodSampler>& samplers) {
  // One rank sorts each block's claims, since at a scope there are thousands from each.
  struct BlockClaim {
    std::size_t block;
    predict::PeriodSampler::Claim claim;
  };
  std::vector<std::vector<BlockClaim>> outgoing(comm.size());
  for (std::size_t block = 0; block < samplers.size(); ++block) {
    for (const auto claim : samplers[block].claims())
      outgoing[block % comm.size()].push_back({block, claim});
  }
  std::vector<std::vector<predict::PeriodSampler::Claim>> claims(samplers.size());
  for (const auto& [block, claim] : dist::flattened(comm.exchange(std::move(outgoing))))
    claims[block].push_back(claim);
  // Each limit has one judge, so a sum passes on its bits.
  std::vector<std::uint64_t> limits(samplers.size());
  for (std::size_t block = comm.rank(); block < samplers.size(); block += comm.size())
    limits[block] =
        std::bit_cast<std::uint64_t>(samplers[block].limit_for(std::move(claims[block])));
  comm.sum_each(limits);

  std::vector<predict::SampledPeriod> sample;
  for (std::size_t block = 0; block < samplers.size(); ++block)
    std::ranges::move(samplers[block].take(std::bit_cast<double>(limits[block])),
                      std::back_inserter(sample));
  return sample;
}

}  // namespace

FirstPass run_first_pass(SlicedLog& log, std::span<const predict::TrainingPeriods> sets,
                         bool with_surroundings) {
  const predict::Failures& failures = log.facts().failures;
  const predict::Horizon horizon = log.settings().horizon;
  std::vector samplers(with_surroundings ? log.facts().blocks.size() : 0,
                       predict::PeriodSampler(failures, horizon, kSnapshotsPerBlock));
  EventSetCollector event_sets(log.facts(), sets);

  const LogShare share = log.share_for_learning();
  Progress progress(log.context(), "Collecting event-sets");
  for (const Slice& slice : share.slices) {
    predict::Observer observer = log.observer(with_surroundings);
    std::span<const predict::Failure> ahead = failures.within(slice.period);
    const auto take_event_sets = [&](Micros time) {
      for (; !ahead.empty() && ahead[0].time - horizon.lead <= time; ahead = ahead.subspan(1)) {
        if (share.watches(ahead[0].place)) event_sets.add(ahead[0], observer);
      }
    };
    observer.wants = [&](predict::PlaceId place, Micros time) {
      return with_surroundings && time >= slice.period.first &&
             samplers[slice.block].wants(place, time, slice.index);
    };
    const auto sample = [&](const predict::Snapshot& snapshot) {
      if (snapshot.salient) samplers[slice.block].add(snapshot, slice.index);
    };
    log.play(share, slice.period, observer, sample, take_event_sets);
    take_event_sets(slice.period.last);
    progress.update(&slice + 1 - share.slices.data(), share.slices.size());
  }
  mpi::Communicator& comm = log.context().comm;
  return {event_sets.join_precursors(comm), event_sets.join_clues(comm),
          take_samples(comm, samplers)};
}

}  // namespace rasmine::stages
