#include <nlohmann/json.hpp>

#include "io/results/json.hpp"
#include "stages/ranking/rank_nodes.hpp"
#include "stages/report/log_page.hpp"
#include "stages/report/node_map.hpp"
#include "stages/report/outage_details.hpp"

namespace rasmine::stages::report {
namespace {

constexpr Micros kUsualPeriod = 30 * kDay;
constexpr std::size_t kMostOutageCauses = 12;
constexpr std::size_t kMostOutageMonths = 36;

ReportPeriod choose_period(const LogPage& page, Period log) {
  const ReportOptions& options = page.options;
  ReportPeriod period{options.since, options.until, log, log};
  if (options.until) period.covered.last = std::min(log.last, *options.until - 1);
  const Micros end = (floor_divide(period.covered.last - 1, kMinute) + 1) * kMinute;
  // A shorter log is better shown whole than beside a part of the period before.
  if (!options.since && end - 2 * kUsualPeriod >= log.first) period.since = end - kUsualPeriod;
  if (period.since) period.covered.first = std::max(log.first, *period.since);
  // A log that stops in the last hours of a month still stands for that month.
  const bool reaches_until = options.until && *options.until - end < kDay;
  const Micros first = period.covered.first;
  period.start_before =
      page.zone.start_before(first, std::max(reaches_until ? *options.until : end, first + 1));
  return period;
}

struct NodeResults {
  bool has_outages = false;
  // On the root.
  std::optional<ranking::RepairList> repair_list;
  // Why the first of those is missing.
  Phrase lack;
};

// Reads what `outages` and `nodes` have left in the store, and runs them if they have not run.
NodeResults find_node_results(Context& context, const io::Timeline& timeline) {
  const std::filesystem::path& store = timeline.paths().store;
  NodeResults results;
  if (context.comm.is_root()) results.repair_list = find_repair_list(store);
  const bool has_list = context.comm.any(results.repair_list.has_value());
  try {
    find_outage_tables(context, timeline, kLongAgo);
    find_victim_tables(context, timeline);
    results.has_outages = true;
    if (!has_list) results.repair_list = rank_nodes(context, store, {.needs_outages = true});
  } catch (const TooLittleData& shortage) {
    // This one names files, and so is for the terminal alone.
    if (!results.has_outages) context.notice(shortage.what());
    results.lack = results.has_outages
                       ? Phrase(as_sentence(shortage.what()), "This log allows no repair list.")
                       : "An earlier release read this log, and kept too little of it. Ingest it "
                         "again with --force.";
  }
  return results;
}

PeriodSummaries summarise_periods(Context& context, const LogPage& page,
                                  const ReportPeriod& period) {
  const auto summarise = [&](std::optional<Micros> since, std::optional<Micros> until,
                             const char* by) {
    return summarise_outages(context, page.options.store, {since, until, by, false});
  };
  PeriodSummaries summaries{summarise(period.since, period.until, "category"), std::nullopt,
                            summarise(std::nullopt, std::nullopt, "month")};
  if (period.covered.first > period.log.first) {
    summaries.before = summarise(period.start_before, period.covered.first, "");
  }
  return summaries;
}

PeriodFigures figures_for(const OutageSummary& summary) {
  return {summary, summary.since, summary.until, summary.availability.has_value()};
}

Json group_figures(std::span<const Labelled<OutageGroup, nodes::OutageFigures>> groups,
                   const Naming& naming) {
  Json rows = io::to_json(groups);
  name_column(rows, "name", naming);
  return rows;
}

void add_summaries(const PeriodSummaries& summaries, PageNames& names, WrittenReport& written,
                   Json& figures) {
  written.period = figures_for(summaries.period);
  if (summaries.before) written.period_before = figures_for(*summaries.before);
  written.whole_log = figures_for(summaries.whole_log);
  auto causes = *summaries.period.groups;
  std::erase_if(causes, [](const auto& of) { return of.outages == 0 && of.down_hours == 0; });
  const std::span months(*summaries.whole_log.groups);
  figures["figures"] = io::to_json(*written.period);
  figures["whole_log"] = io::to_json(*written.whole_log);
  figures["cause_count"] = causes.size();
  figures["causes"] =
      group_figures(std::span(causes).first(std::min(causes.size(), kMostOutageCauses)),
                    std::bind_front(&PageNames::category, &names));
  figures["month_count"] = months.size();
  figures["months"] =
      group_figures(months.last(std::min(months.size(), kMostOutageMonths)), Phrase::own);
}

}  // namespace

io::Verdict describe_period(Context& context, LogPage& page, WrittenReport& written,
                            Json& figures) {
  const io::Timeline& timeline = page.timeline;
  const bool is_root = context.comm.is_root();
  const std::optional<std::size_t> level = choose_level(timeline, page.options.by);
  const NodeResults results = find_node_results(context, timeline);
  io::Verdict verdict{"period", "System failure report", "", "", timeline.simulated(), {}};
  figures = {{"lack", results.lack}, {"anonymized", page.options.anonymize}};
  if (!results.has_outages) {
    verdict.headline = "The outages are not known";
    verdict.source = results.lack;
    return verdict;
  }

  const OutageTables tables = find_outage_tables(context, timeline);
  const ReportPeriod period = choose_period(page, tables.observation.period);
  const PeriodSummaries summaries = summarise_periods(context, page, period);
  const std::optional<VictimTables> join = find_victim_tables(context, timeline);
  const StageTimer timer(context, "report");
  std::vector<std::string> listed;
  if (is_root) {
    judge_period(page, period, summaries, verdict);
    add_summaries(summaries, page.names, written, figures);
    figures["query"] = Json::object();
    if (period.since) figures["query"]["since"] = format_time(*period.since);
    if (period.until) figures["query"]["until"] = format_time(*period.until);
    if (const auto& list = results.repair_list) {
      figures["repair"] = describe_repair_list(page, *list, written);
      for (std::size_t i = 0; i < written.repair_list->size(); ++i) {
        listed.push_back(list->nodes[i].node);
      }
    }
  }
  if (period.covered.first > period.log.first) {
    figures["new_types"] = describe_new_types(context, page, period);
    if (is_root) written.new_types = figures["new_types"]["count"].get<std::uint64_t>();
  }
  std::vector<Period> spans{period.covered};
  if (!period.is_whole_log()) spans.push_back(period.log);
  const NodeMap map = map_nodes(context, page, tables, level, spans);
  const OutageDetails details =
      find_details(context, page, tables.outages, join ? &join->victims : nullptr, map, listed);
  if (is_root) {
    figures["details"] = detail_figures(page, map, details);
    figures["map"] = map_figures(page, map);
  }
  return verdict;
}

}  // namespace rasmine::stages::report
