#include "stages/ranking/passes.hpp"

#include "kernels/ranking/repair_list.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/serialize.hpp"

namespace rasmine::stages {
namespace {

using ranking::CutoffLists;
using ranking::History;
using ranking::PlaceChange;

constexpr std::size_t kFewestChangesMerged = 1 << 14;

ranking::Neighbourhood share_changes(mpi::Communicator& comm, std::vector<PlaceChange> changes) {
  ranking::merge_changes(changes);
  changes = dist::shuffle(comm, std::move(changes), &PlaceChange::place);
  ranking::merge_changes(changes);
  return ranking::Neighbourhood(comm.all_gather(changes));
}

ranking::HazardSample pool_sample(mpi::Communicator& comm, ranking::HazardSample mine,
                                  std::uint32_t steps) {
  ranking::HazardSample all;
  const auto examples = comm.all_gather(std::exchange(mine.examples, {}));
  auto features = comm.all_gather(std::exchange(mine.features, {}));
  for (int rank = 0; rank < comm.size(); ++rank) {
    all.add_examples(examples[rank], std::exchange(features[rank], {}));
  }
  all.sort_examples();

  all.totals = std::move(mine.totals);
  const std::vector<bool> is_needed = all.covariates_of_examples();
  std::vector<std::int64_t> units;
  for (std::size_t covariate = 0; covariate < all.totals.size(); ++covariate) {
    all.totals[covariate].resize(is_needed[covariate] ? steps : 0);
    for (const ranking::FadedSum& sum : all.totals[covariate]) {
      units.insert(units.end(), sum.units.begin(), sum.units.end());
    }
  }
  comm.sum_each(units);
  auto next = units.begin();
  for (std::vector<ranking::FadedSum>& totals : all.totals) {
    for (ranking::FadedSum& sum : totals) {
      for (std::int64_t& unit : sum.units) unit = *next++;
    }
  }
  return all;
}

// Each cutoff's lists meet on one rank, so that the root gets only the best.
std::vector<CutoffLists> merge_on_root(mpi::Communicator& comm, std::vector<CutoffLists> mine,
                                       std::uint64_t top) {
  const std::size_t ranks = comm.size();
  if (ranks == 1) return mine;
  std::vector<std::vector<CutoffLists>> by_owner(ranks);
  for (std::size_t cutoff = 0; cutoff < mine.size(); ++cutoff) {
    by_owner[cutoff % ranks].push_back(std::move(mine[cutoff]));
  }
  std::vector<std::string> outgoing;
  for (const auto& cutoffs : by_owner) outgoing.push_back(mpi::to_bytes(cutoffs));
  std::vector<CutoffLists> merged(by_owner[comm.rank()].size());
  for (std::string& bytes : comm.exchange(std::move(outgoing))) {
    auto theirs = mpi::from_bytes<std::vector<CutoffLists>>(std::move(bytes));
    for (std::size_t i = 0; i < merged.size(); ++i) merged[i].merge(std::move(theirs[i]), top);
  }
  by_owner = mpi::gather_objects(comm, merged);
  if (!comm.is_root()) return {};
  for (std::size_t cutoff = 0; cutoff < mine.size(); ++cutoff) {
    mine[cutoff] = std::move(by_owner[cutoff % ranks][cutoff / ranks]);
  }
  return mine;
}

}  // namespace

ranking::MachineSurvey survey_machine(Context& context, Histories& histories,
                                      ranking::Calendar calendar) {
  ranking::RiskSet risk_set(calendar);
  std::vector<PlaceChange> changes;
  std::size_t merge_at = kFewestChangesMerged;
  histories.for_each(Histories::Errors::kFirstTimeOnly, [&](const History& history) {
    risk_set.add(calendar, history);
    ranking::add_outages(calendar, history, changes);
    if (changes.size() < merge_at) return;
    ranking::merge_changes(changes);
    merge_at = std::max(merge_at, 2 * changes.size());
  });
  context.comm.sum_each(risk_set.counts());
  return {std::move(calendar), histories.covariates(),
          share_changes(context.comm, std::move(changes)), std::move(risk_set)};
}

std::vector<ranking::HazardModel> learn_hazards(Context& context, Histories& histories,
                                                const ranking::MachineSurvey& machine) {
  mpi::Communicator& comm = context.comm;
  const std::vector<std::uint32_t>& cutoffs = machine.calendar.cutoffs();
  std::vector<ranking::HazardModel> models(cutoffs.size());
  if (machine.risk_set.all_failing() < ranking::kFewestExamples) return models;

  ranking::ExampleCollector collector(machine);
  histories.for_each(Histories::Errors::kAll,
                     [&](const History& history) { collector.add(history); });
  const ranking::HazardSample sample =
      pool_sample(comm, collector.take(), machine.calendar.steps());

  struct TermAtCut {
    ranking::Term term;
    std::size_t cutoff = 0;
  };
  std::vector<TermAtCut> terms;
  // From the last, since a later cutoff has more to learn from.
  for (std::size_t turn = comm.rank(); turn < cutoffs.size(); turn += comm.size()) {
    const std::size_t cutoff = cutoffs.size() - 1 - turn;
    for (const ranking::Term& term : ranking::fit_hazard(machine, sample, cutoffs[cutoff])) {
      terms.push_back({term, cutoff});
    }
  }
  for (const TermAtCut& one : dist::concatenate(comm, std::move(terms))) {
    models[one.cutoff].push_back(one.term);
  }
  return models;
}

MadeLists make_lists(Context& context, Histories& histories, const ranking::MachineSurvey& machine,
                     std::span<const ranking::HazardModel> models, std::uint64_t top) {
  ranking::ListMaker maker(machine, models, top);
  const std::uint64_t fewest = ranking::fewest_chronic_outages(machine.own_outages, machine.nodes);
  std::vector<ranking::ChronicNode> chronic;
  histories.for_each(Histories::Errors::kAll, [&](const History& history) {
    maker.add(history);
    const std::uint64_t outages = history.own_outages(machine.calendar.now());
    if (outages >= fewest) chronic.push_back({std::string(history.node), outages});
  });
  return {merge_on_root(context.comm, maker.take(), top),
          dist::flattened(mpi::gather_objects(context.comm, chronic))};
}

}  // namespace rasmine::stages
