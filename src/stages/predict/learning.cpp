#include "stages/predict/learning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "kernels/predict/learning/base_learner.hpp"
#include "mpi/partition.hpp"
#include "stages/predict/first_pass.hpp"
#include "stages/predict/run_tasks.hpp"
#include "stages/predict/stacking.hpp"

namespace rasmine::stages {
namespace {

using predict::TrainingPeriods;

template <class Begin, class Visit>
void visit_salient_snapshots(SlicedLog& log, const char* label, const predict::BodyTrie& bodies,
                             Begin begin_slice, Visit visit) {
  const LogShare share = log.share_for_learning();
  const std::vector<std::uint32_t> needed = bodies.types_of_longer_bodies();
  Progress progress(log.context(), label);
  for (const Slice& slice : share.slices) {
    begin_slice();
    predict::Observer observer = log.observer(false);
    observer.need_types(needed);
    log.play(share, slice.period, observer, [&](const predict::Snapshot& snapshot) {
      if (snapshot.salient) visit(snapshot);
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
  visit_salient_snapshots(
      log, "Counting rules", counter.bodies(), [] {},
      [&](const auto& snapshot) { counter.count(snapshot); });
  for (const std::span<std::uint64_t> counts : counter.counts()) comm.sum_each(counts);

  predict::RuleTrials trials(facts, sets, run_tasks(comm, owners, [&](std::size_t set) {
                               return mine.at(set).select_rules(counter);
                             }));
  visit_salient_snapshots(
      log, "Trying rule windows", trials.bodies(), [&] { trials.begin_slice(); },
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
                      std::move(first.clues[set]), bases[set].max_body});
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
