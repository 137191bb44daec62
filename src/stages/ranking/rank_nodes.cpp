#include "stages/ranking/rank_nodes.hpp"

#include <fmt/core.h>

#include "io/jobs/job_store.hpp"
#include "kernels/base/text.hpp"
#include "kernels/ranking/repair_list.hpp"
#include "stages/exports.hpp"
#include "stages/predict/learning_store.hpp"
#include "stages/ranking/passes.hpp"

namespace rasmine::stages {
namespace {

using ranking::RepairList;

constexpr io::ResultKind kRankingsResult{"rankings", "nodes", 3};
constexpr Micros kLongestHorizon = 366 * kDay;
constexpr std::uint32_t kMostSteps = 20'000;

io::ResultFile rankings_file(const io::Timeline& timeline) {
  return {timeline.paths().store, kRankingsResult, fingerprint_with_jobs(timeline)};
}

ranking::Calendar calendar_for(const Context& context, Period log, const RankOptions& options,
                               const io::TimeZone& zone) {
  if (options.horizon > kLongestHorizon) throw InputError("--horizon is at most 366d");
  if (options.at && *options.at <= log.first) {
    throw InputError(fmt::format("nothing is known at {}: the log begins at {}",
                                 zone.format(*options.at), zone.format(log.first)));
  }
  if (options.at && *options.at > log.last + kLongestHorizon) {
    throw InputError(fmt::format("{} is more than a year after the log's last record, at {}",
                                 zone.format(*options.at), zone.format(log.last)));
  }
  if (options.at && *options.at > log.last + options.horizon) {
    context.notice(fmt::format("the log ends at {}, and no node is taken to have failed since",
                               zone.format(log.last)));
  }
  ranking::Calendar calendar({log.first, options.at.value_or(log.last)},
                             options.at.value_or(log.last + 1), options.horizon);
  if (calendar.steps() > kMostSteps) {
    throw TooLittleData(fmt::format(
        "the log runs from {} to {}, which is past the limit of {} weeks for ranking nodes, or as "
        "many days with a --horizon below 7d",
        zone.format(log.first), zone.format(calendar.now()), format_count(kMostSteps)));
  }
  return calendar;
}

struct RankingRow {
  Timestamp time;
  ranking::Ranker ranker{};
  std::int64_t rank = 0;
  std::string node;
  RASMINE_FIELDS(time, ranker, rank, node)
};

void write_lists(io::ColumnWriter& file, const ranking::Calendar& calendar,
                 std::span<const ranking::CutoffLists> cutoffs) {
  io::Columns<RankingRow> rows;
  for (std::size_t cutoff = 0; cutoff < cutoffs.size(); ++cutoff) {
    for (std::uint8_t ranker = 0; ranker < ranking::kRankers; ++ranker) {
      std::int64_t rank = 0;
      for (const ranking::RankedNode& entry :
           cutoffs[cutoff].list(static_cast<ranking::Ranker>(ranker))) {
        rows.push_back({{calendar.time(calendar.cutoffs()[cutoff])},
                        ranking::Ranker{ranker},
                        ++rank,
                        entry.node});
      }
    }
  }
  std::move(rows).queue(file, "rankings/");
}

}  // namespace

RepairList rank_nodes(Context& context, const std::filesystem::path& store,
                      const RankOptions& options) {
  mpi::Communicator& comm = context.comm;
  const LearningStore opened(context, store);
  const io::Timeline& timeline = opened.timeline();
  const OutageTables outages = find_outage_tables(context, timeline);
  const io::TimeZone zone = timeline.zone();
  ranking::Calendar calendar = calendar_for(context, outages.observation.period, options, zone);
  if (options.needs_outages && outages.outages.size() == 0) {
    throw TooLittleData("no nodes are ranked, since the log has no outage");
  }
  const std::optional<VictimTables> joined = find_victim_tables(context, timeline);

  StageTimer timer(context, "nodes");
  const io::ResultFile result = rankings_file(timeline);
  const io::Json inputs{options.top, options.horizon, io::to_json(options.at)};
  if (result.is_current(comm, inputs))
    return comm.is_root() ? result.read<RepairList>() : RepairList();

  Histories histories(context, timeline, outages, joined ? &joined->victims : nullptr,
                      calendar.now());
  timer.add_work(histories.nodes_here());
  ranking::MachineSurvey machine = survey_machine(context, histories, std::move(calendar));
  machine.zone = zone.rules();
  const std::vector<ranking::HazardModel> models = learn_hazards(context, histories, machine);
  MadeLists made = make_lists(context, histories, machine, models, options.top);

  RepairList list;
  if (comm.is_root()) {
    const ranking::CutoffLists current = std::move(made.cutoffs.back());
    made.cutoffs.pop_back();
    list = {describe_list(machine, current, options.top, std::move(made.chronic)),
            ranking::score_lists(made.cutoffs, joined.has_value())};
    list.simulated = timeline.simulated();
    if (!zone.is_utc()) list.timezone = zone.name();
  }
  const auto file = result.begin(comm, inputs);
  write_lists(*file, machine.calendar, made.cutoffs);
  io::ResultFile::commit(*file, list);
  return list;
}

std::optional<RepairList> find_repair_list(const std::filesystem::path& store) {
  return rankings_file(io::Timeline(store)).find<RepairList>();
}

void export_rankings(const Export& request) {
  const io::ColumnReader file = rankings_file(io::Timeline(request.store)).open();
  std::ranges::for_each(io::read_rows<RankingRow>(file, "rankings/"),
                        request.out.table<RankingRow>());
}

}  // namespace rasmine::stages
