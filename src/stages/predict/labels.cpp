#include "stages/predict/labels.hpp"

#include <fmt/core.h>

#include "mpi/dataflow.hpp"
#include "stages/nodes/victims.hpp"

namespace rasmine::stages {
namespace {

// Calls visit(row, place) for this rank's rows whose node lies in a place of the scope.
template <class Row>
void scan_at_scope(const mpi::Communicator& comm, const io::Table<Row>& table,
                   const predict::TrainingFacts& facts, const auto& visit) {
  predict::PlaceCache place_cache(facts.hierarchy, facts.settings.scope);
  dist::scan(comm, table, [&](const Row& row) {
    const predict::PlaceId place = place_cache.find(row.node).place;
    if (place != predict::kMachine || !facts.settings.scoped()) visit(row, place);
  });
}

// Collective. Which of `count` indices any rank has listed.
std::vector<bool> listed_by_any(mpi::Communicator& comm, std::vector<std::uint32_t> mine,
                                std::size_t count) {
  std::ranges::sort(mine);
  mine.erase(std::unique(mine.begin(), mine.end()), mine.end());
  std::vector<bool> listed(count);
  for (const std::uint32_t index : dist::concatenate(comm, std::move(mine))) listed[index] = true;
  return listed;
}

}  // namespace

void add_own_outages(Context& context, const io::Timeline& timeline,
                     const predict::TrainingFacts& facts, predict::FailureBuilder& builder) {
  const io::OutageTable outages = find_outage_tables(context, timeline).outages;
  scan_at_scope(context.comm, outages, facts,
                [&](const nodes::Outage& outage, predict::PlaceId place) {
                  if (!outage.is_own()) return;
                  Piece first;
                  first.first = outage.start;
                  first.type = outage.type_index;
                  builder.add_fatal_piece(first, place, outage.node);
                });
}

predict::FailureList with_victims(Context& context, const io::Timeline& timeline,
                                  const predict::TrainingFacts& facts,
                                  const predict::Failures& incidents) {
  const VictimTables tables = find_victim_tables(context, timeline).value();
  give_join_notices(context, timeline, tables.facts);
  std::vector<std::uint32_t> mine;
  scan_at_scope(
      context.comm, tables.victims, facts,
      [&](const nodes::Victim& victim, predict::PlaceId place) {
        // A scheduler's duplicate DOWN is in no incident, but the outage's start
        // is.
        for (const Micros time : {victim.struck, victim.outage_start}) {
          const std::span<const std::uint32_t> found = incidents.overlapping(place, {time, time});
          if (!found.empty()) return mine.push_back(found[0]);
        }
      });
  const std::vector<bool> kills =
      listed_by_any(context.comm, std::move(mine), incidents.all().size());
  predict::FailureList losses{{}, incidents.list().details};
  for (std::size_t index = 0; index < kills.size(); ++index) {
    if (kills[index]) losses.failures.push_back(incidents.all()[index]);
  }
  return losses;
}

std::vector<bool> find_mass_failures(Context& context, const io::Timeline& timeline,
                                     const predict::TrainingFacts& facts) {
  std::optional<io::OutageTable> outages;
  try {
    outages = find_outage_tables(context, timeline).outages;
  } catch (const TooLittleData& lack) {
    context.notice(fmt::format("mass failures are scored with the others, since {}", lack.what()));
    return {};
  }
  std::vector<std::uint32_t> mine;
  scan_at_scope(
      context.comm, *outages, facts, [&](const nodes::Outage& outage, predict::PlaceId place) {
        if (outage.mass_failure == 0) return;
        std::ranges::copy(facts.failures.overlapping(place, {outage.start, outage.last_record}),
                          std::back_inserter(mine));
      });
  return listed_by_any(context.comm, std::move(mine), facts.failures.all().size());
}

}  // namespace rasmine::stages
