#pragma once

#include <optional>
#include <string>

#include "io/store/timeline.hpp"
#include "stages/nodes/outage_summary.hpp"
#include "stages/report/display_zone.hpp"
#include "stages/report/page_names.hpp"
#include "stages/report/part.hpp"
#include "stages/report/wording.hpp"

// The parts of the page that are about a log. Only the root gets the results of collective ones.
namespace rasmine::stages::report {

struct LogPage {
  const ReportOptions& options;
  const DisplayZone& zone;
  const io::Timeline& timeline;
  // Only the root's is used.
  PageNames names{timeline.types()};
};

// What the first screen is about.
struct ReportPeriod {
  // As `outages` is asked for it. With neither, it is the whole log.
  std::optional<Micros> since;
  std::optional<Micros> until;
  // The log's whole period, and the part of it that was asked for.
  Period log;
  Period covered;
  // Of the period before, whether or not the log reaches back so far.
  Micros start_before = 0;

  bool is_whole_log() const { return covered == log; }
};

struct PeriodSummaries {
  OutageSummary period;
  // Nothing if the log begins with the period.
  std::optional<OutageSummary> before;
  OutageSummary whole_log;
};

// Collective. The first screen, the map of nodes, and the outages behind them.
io::Verdict describe_period(Context& context, LogPage& page, WrittenReport& written, Json& figures);

// Collective. Incidents and their prediction.
io::Verdict describe_log(Context& context, LogPage& page, Json& figures);

void judge_period(LogPage& page, const ReportPeriod& period, const PeriodSummaries& summaries,
                  io::Verdict& verdict);

// Of the list's first nodes, with names and reasons as the page shows them.
Json describe_repair_list(LogPage& page, const ranking::RepairList& list, WrittenReport& written);
inline constexpr std::size_t kMostListedNodes = 50;

// Collective. The types whose first record lies in the period.
Json describe_new_types(Context& context, LogPage& page, const ReportPeriod& period);

}  // namespace rasmine::stages::report
