#include "stages/predict/learning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "kernels/predict/learning/base_learner.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/partition.hpp"
#include "stages/predict/run_tasks.hpp"
#include "stages/predict/stacking.hpp"

namespace rasmine::stages {
namespace {

// Each block is sampled by itself, so that a busy one does not thin out another's sample.
constexpr std::uint64_t kSnapshotsPerBlock = 12'000;
constexpr std::size_t kHintLevels = 2;

class EventSetCollector {
 public:
  EventSetCollector(const predict::TrainingFacts& facts,
                    std::span<const predict::TrainingPeriods> sets)
      : facts_(facts),
        sets_(sets),
        rule_windows_(facts.settings.rule_windows()),
        place_cache_(facts.hierarchy, ""),
        hints_(sets.size()) {}

  // The tracker has been fed all that came more than a lead before the failure.
  void add(const predict::Failure& failure, const predict::HistoryTracker& tracker) {
    const Micros end = failure.time - facts_.settings.horizon.lead;
    const std::size_t before = precursors_.size();
    for (const predict::RecentType& seen : tracker.recent(failure.place, end)) {
      if (seen.fatal || seen.age > rule_windows_.back()) continue;
      precursors_.push_back({seen.type, predict::shortest_window_for(seen.age, rule_windows_)});
    }
    lengths_.push_back({static_cast<std::uint32_t>(&failure - facts_.failures.all().data()),
                        static_cast<std::uint32_t>(precursors_.size() - before)});
    if (failure.place == predict::kMachine && tracker.options().with_activity) {
      add_hints(failure, tracker.hints(end));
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

  std::vector<predict::HintRecords> join_hints(mpi::Communicator& comm) const {
    struct Sum {
      std::uint32_t set;
      std::uint32_t source;
      predict::HintRecord record;
    };
    std::vector<Sum> mine;
    for (std::uint32_t set = 0; set < hints_.size(); ++set) {
      for (const auto& [source, record] : hints_[set]) mine.push_back({set, source, record});
    }
    std::vector<predict::HintRecords> all(hints_.size());
    for (const Sum& sum : dist::concatenate(comm, std::move(mine)))
      all[sum.set][sum.source] += sum.record;
    return all;
  }

 private:
  struct Length {
    std::uint32_t failure;
    std::uint32_t precursors;
  };

  void add_hints(const predict::Failure& failure, std::span<const predict::LocationHint> hints) {
    predict::HintRecords records;
    const std::size_t levels = std::min(kHintLevels, place_cache_.levels());
    for (const predict::LocationHint& hint : hints) {
      const auto struck = facts_.failures.detail(failure).struck(hint.location, place_cache_);
      records[hint.source] +=
          {levels,
           static_cast<std::uint64_t>(std::count(struck.begin(), struck.begin() + levels, true))};
    }
    for (std::size_t set = 0; set < sets_.size(); ++set) {
      if (!predict::contains(sets_[set].periods, failure.time)) continue;
      for (const auto& [source, record] : records) hints_[set][source] += record;
    }
  }

  const predict::TrainingFacts& facts_;
  std::span<const predict::TrainingPeriods> sets_;
  std::vector<Micros> rule_windows_;
  predict::PlaceCache place_cache_;
  std::vector<Length> lengths_;
  std::vector<predict::Precursor> precursors_;
  std::vector<predict::HintRecords> hints_;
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

using predict::TrainingPeriods;

template <class Begin, class Visit>
void visit_sighting_snapshots(SlicedLog& log, const char* label,
                              const predict::AntecedentTrie& antecedents, Begin begin_slice,
                              Visit visit) {
  const LogShare share = log.share_for_learning();
  const std::vector<std::uint32_t> needed = antecedents.types_of_longer_antecedents();
  Progress progress(log.context(), label);
  for (const Slice& slice : share.slices) {
    begin_slice();
    predict::HistoryTracker tracker = log.tracker(false);
    tracker.need_types(needed);
    log.play(share, slice.period, tracker, [&](const predict::Snapshot& snapshot) {
      if (snapshot.has_sighting) visit(snapshot);
    });
    progress.update(&slice + 1 - share.slices.data(), share.slices.size());
  }
}

// Each set has an owner, which does all the work that is the set's alone. The passes over the log
// serve all sets at once. The first `stacked_sets` also get their times between failures.
std::vector<LearntBases> learn_bases(SlicedLog& log, const std::vector<TrainingPeriods>& sets,
                                     const predict::Precursors& precursors,
                                     std::size_t stacked_sets) {
  mpi::Communicator& comm = log.context().comm;
  const predict::TrainingFacts& facts = log.facts();
  std::vector<double> costs;
  for (const TrainingPeriods& set : sets) {
    costs.push_back(
        static_cast<double>((facts.failures.count(set.periods) + 1) * (set.windows.size() + 4)));
  }
  const std::vector<int> owners = mpi::deal_by_cost(costs, comm.size());

  std::map<std::size_t, predict::BaseLearner> mine;
  predict::SightingCounter counter(
      facts, sets, run_tasks(comm, owners, [&](std::size_t set) {
        return mine.try_emplace(set, facts, sets, set, precursors).first->second.frequent();
      }));
  visit_sighting_snapshots(
      log, "Counting rules", counter.antecedents(), [] {},
      [&](const auto& snapshot) { counter.count(snapshot); });
  for (const std::span<std::uint64_t> counts : counter.counts()) comm.sum_each(counts);

  predict::RuleTrials trials(facts, sets, run_tasks(comm, owners, [&](std::size_t set) {
                               return mine.at(set).select_rules(counter);
                             }));
  visit_sighting_snapshots(
      log, "Trying rule windows", trials.antecedents(), [&] { trials.begin_slice(); },
      [&](const auto& snapshot) { trials.play(snapshot); });
  comm.sum_each(trials.counts());

  return run_tasks(comm, owners, [&](std::size_t set) {
    return LearntBases{mine.at(set).models(counter, trials), mine.at(set).frequent().max_body,
                       set < stacked_sets
                           ? predict::fit_weibull(facts.failures.gaps(sets[set].periods))
                           : predict::Weibull()};
  });
}

// Adds the two halves of each set, and returns their indices.
std::vector<std::array<std::size_t, 2>> add_halves(const predict::TrainingFacts& facts,
                                                   std::vector<TrainingPeriods>& sets) {
  std::vector<std::array<std::size_t, 2>> halves(sets.size());
  for (std::size_t set = 0; set < halves.size(); ++set) {
    for (const std::size_t parity : {0, 1}) {
      TrainingPeriods half{
          predict::alternate_blocks(sets[set].periods,
                                    predict::blocks_for_halves(sets[set].periods, facts.blocks),
                                    parity, facts.margins()),
          {facts.settings.horizon.window}};
      halves[set][parity] = std::ranges::find(sets, half) - sets.begin();
      if (halves[set][parity] == sets.size()) sets.push_back(std::move(half));
    }
  }
  return halves;
}

}  // namespace

FirstPass run_first_pass(SlicedLog& log, std::span<const predict::TrainingPeriods> sets,
                         bool with_activity) {
  const predict::Failures& failures = log.facts().failures;
  const predict::Horizon horizon = log.settings().horizon;
  std::vector samplers(with_activity ? log.facts().blocks.size() : 0,
                       predict::PeriodSampler(failures, horizon, kSnapshotsPerBlock));
  EventSetCollector event_sets(log.facts(), sets);

  const LogShare share = log.share_for_learning();
  Progress progress(log.context(), "Collecting event-sets");
  for (const Slice& slice : share.slices) {
    predict::HistoryTracker tracker = log.tracker(with_activity);
    std::span<const predict::Failure> ahead = failures.within(slice.period);
    const auto take_event_sets = [&](Micros time) {
      for (; !ahead.empty() && ahead[0].time - horizon.lead <= time; ahead = ahead.subspan(1)) {
        if (share.watches(ahead[0].place)) event_sets.add(ahead[0], tracker);
      }
    };
    tracker.wants = [&](predict::PlaceId place, Micros time) {
      return with_activity && time >= slice.period.first &&
             samplers[slice.block].wants(place, time, slice.index);
    };
    const auto sample = [&](const predict::Snapshot& snapshot) {
      if (snapshot.has_sighting) samplers[slice.block].add(snapshot, slice.index);
    };
    log.play(share, slice.period, tracker, sample, take_event_sets);
    take_event_sets(slice.period.last);
    progress.update(&slice + 1 - share.slices.data(), share.slices.size());
  }
  mpi::Communicator& comm = log.context().comm;
  return {event_sets.join_precursors(comm), event_sets.join_hints(comm),
          take_samples(comm, samplers)};
}

std::vector<predict::Fitted> learn(SlicedLog& log, std::vector<TrainingPeriods> sets, Learn what) {
  const predict::TrainingFacts& facts = log.facts();
  const std::size_t wanted = sets.size();
  const bool stacks = what == Learn::kAll && facts.has_folds();
  const auto halves = stacks ? add_halves(facts, sets) : std::vector<std::array<std::size_t, 2>>{};

  FirstPass first = run_first_pass(log, std::span(sets).first(wanted), what == Learn::kAll);
  std::vector<LearntBases> bases =
      learn_bases(log, sets, std::exchange(first.precursors, {}), halves.size());

  std::vector<StackingTask> tasks;
  for (const auto& [even, odd] : halves) {
    const std::size_t set = tasks.size();
    tasks.push_back({sets[set],
                     {predict::blocks_for_halves(sets[set].periods, facts.blocks),
                      {&bases[even].models[0], &bases[odd].models[0]}},
                     bases[set].gaps});
  }
  std::vector<predict::StackedModel> stacked = train_stacked(log, tasks, std::move(first.sample));
  stacked.resize(wanted);

  std::vector<predict::Fitted> fitted;
  for (std::size_t set = 0; set < wanted; ++set) {
    const std::vector<Micros>& windows = sets[set].windows;
    const std::size_t main =
        std::ranges::find(windows, facts.settings.horizon.window) - windows.begin();
    fitted.push_back({std::move(bases[set].models), main, std::move(stacked[set]),
                      std::move(first.hints[set]), bases[set].max_body});
  }
  const auto shortest = std::ranges::min_element(bases, {}, &LearntBases::max_body)->max_body;
  if (shortest < facts.settings.max_body) {
    log.context().notice(
        fmt::format("more than {} bodies are frequent, so some rules were cut to {} types: raise "
                    "--min-support or --max-bodies, or lower --max-body",
                    facts.settings.max_bodies, shortest));
  }
  return fitted;
}

}  // namespace rasmine::stages
