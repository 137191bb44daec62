#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/jobs/workload.hpp"
#include "kernels/nodes/outage_tally.hpp"
#include "kernels/ranking/repair_list.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

struct ReportOptions {
  std::filesystem::path store;
  // Empty for report.html in the store.
  std::string output;
  // Hides users, names, paths, places and the log's own text.
  bool anonymize = false;
  // Replaces a file that is no report.
  bool force = false;
  // Of the times on the page.
  // Empty for the site zone.
  std::string timezone{};
  // The period of the first screen, up to but without `until`.
  std::optional<Micros> since{};
  std::optional<Micros> until{};
  // The level that nodes are grouped by. Empty to have one chosen.
  std::string by{};
};

// What `outages` gives for a period.
struct PeriodFigures : nodes::OutageFigures {
  Timestamp since;
  Timestamp until;
  // False where `availability` is null.
  bool availability_known = false;
  RASMINE_MORE_FIELDS(nodes::OutageFigures, since, until, availability_known)
};

struct WrittenReport {
  std::string report;
  // By part of the page.
  ByName<std::string> headlines{};
  IfPresent<PeriodFigures> period{};
  IfPresent<PeriodFigures> period_before{};
  IfPresent<PeriodFigures> whole_log{};
  IfPresent<std::vector<ranking::ListedNode>> repair_list{};
  IfPresent<std::uint64_t> new_types{};
  // Of all the store's jobs, once they are evaluated.
  IfPresent<jobs::FailureRate> jobs{};
  IfPresent<jobs::LostNodeHours> lost_node_hours{};
  RASMINE_FIELDS(report, headlines, period, period_before, whole_log, repair_list, new_types, jobs,
                 lost_node_hours)
};

// Collective: writes one HTML page about the store's log, its jobs, or both.
WrittenReport write_report(Context& context, const ReportOptions& options);

}  // namespace rasmine::stages
