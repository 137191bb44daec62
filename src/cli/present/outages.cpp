#include <cmath>

#include "cli/present/page.hpp"

namespace rasmine::cli {
namespace {

constexpr std::size_t kUnexplainedPrinted = 5;

Phrase in_tenths(std::optional<double> value) {
  return value ? Phrase::own(format_tenths(*value)) : "-";
}

Phrase availability_of(const nodes::OutageFigures& figures) {
  if (figures.observed_hours == 0) return "not observed";
  return figures.availability ? say_availability(*figures.availability) : "not known";
}

TextTable::Row victim_heading(const nodes::VictimFigures& figures) {
  if (!figures.victims) return {};
  return {"jobs killed", "by chance", "node-hours lost", "GPU-hours lost"};
}

TextTable::Row victim_cells(const nodes::VictimFigures& figures) {
  if (!figures.victims) return {};
  return {figures.knows_victims() ? format_count(**figures.victims) : "-",
          in_tenths(*figures.victims_by_chance), in_tenths(*figures.node_hours_lost),
          in_tenths(*figures.gpu_hours_lost)};
}

void print_reasons(const stages::OutageSummary& summary) {
  TextTable table({"reason", "class", "category", "times", "hours"}, victim_heading(summary));
  for (const auto& group : *summary.groups) {
    table.add_row({abbreviated(group.name, 70), *group.kind, *group.category,
                   group.outages + group.planned + group.excluded,
                   in_tenths(group.down_hours + group.planned_hours + group.excluded_hours)},
                  victim_cells(group));
  }
  table.print_apart();
}

void print_groups(const stages::OutageSummary& summary) {
  if (summary.by == "reason") return print_reasons(summary);
  TextTable table({summary.by.value_or(""), "outages", "down hours", "median repair",
                   "availability", "planned hours"},
                  victim_heading(summary));
  for (const auto& group : *summary.groups) {
    if (group.observed_hours == 0 && group.outages == 0) {
      table.add_row({group.name, "-", "-", "-", availability_of(group), "-"}, victim_cells(group));
      continue;
    }
    table.add_row({group.name, group.outages, in_tenths(group.down_hours),
                   in_tenths(group.median_hours_to_repair), availability_of(group),
                   in_tenths(group.planned_hours)},
                  victim_cells(group));
  }
  table.print_apart();
}

void print_costs(const stages::OutageSummary& summary, const io::TimeZone& zone) {
  const stages::JobCosts& costs = *summary.jobs;
  TextTable::Row heading = victim_heading(summary);
  TextTable causes({"cause"}, heading);
  for (const auto& cause : costs.by_cause) causes.add_row({cause.name}, victim_cells(cause));
  heading.emplace_back("hours to interruption");
  TextTable sizes({"job's nodes", "jobs"}, heading);
  for (const auto& size : costs.by_size) {
    TextTable::Row cells = victim_cells(size);
    cells.emplace_back(in_tenths(size.mean_hours_to_interruption));
    sizes.add_row({size.name, size.jobs}, cells);
  }
  if (!costs.by_cause.empty()) {
    causes.print_apart();
    sizes.print_apart();
  }
  if (costs.stopped_by_planned_downtime > 0) {
    print_text("\nPlanned or excluded downtime stopped {} besides.\n",
               counted(costs.stopped_by_planned_downtime, "job"));
  }
  if (costs.unexplained.empty()) return;
  TextTable jobs({"job", "user", "end", "nodes"});
  for (const stages::UnexplainedJob& job : first_of(costs.unexplained, kUnexplainedPrinted)) {
    jobs.add_row(
        {job.job_id, job.user, zone.minute(job.end.micros), abbreviated(job.node_list, 60)});
  }
  jobs.print_apart(say("No record explains {}; 'rasmine export DIR unexplained' lists all.",
                       say_count(costs.unexplained_node_fails, "NODE_FAIL job")));
}

}  // namespace

Phrase say_availability(double availability) {
  return say("{:.3f}%", 100 * availability);
}

std::vector<OutageFinding> outage_findings(const stages::OutageSummary& all, const Naming& node) {
  std::vector<OutageFinding> found;
  if (all.lies_in_gap()) return found;
  const auto add = [&](bool applies, const OutageFinding& finding) {
    if (applies) found.push_back(finding);
  };
  const bool has_mass = all.mass_failures > 0;
  add(true, {"outages",
             say("{} on {}", all.outages, say_count(all.failed_nodes, "node")) +
                 only_if(has_mass, say(", {} of them in {}", all.outages_in_mass_failures,
                                       say_count(all.mass_failures, "mass failure"))),
             has_mass});
  add(all.still_down > 0,
      {"still down", say_count(all.still_down, "node") + ", counted to the end of the log", true});
  add(all.outages_without_length > 0,
      {"length unknown",
       say_count(all.outages_without_length, "outage") + ", with no hours counted",
       all.availability.has_value()});
  const bool lacks_hours = all.down_hours == 0 && all.outages_without_length > 0;
  Phrase down = lacks_hours ? "not known" : in_tenths(all.down_hours) + " node-hours";
  if (const auto& most = all.most_downtime) {
    down += say(", {} of them on {} alone", in_tenths(most->down_hours), node(most->node));
  }
  add(true, {"down", down, all.most_downtime.has_value()});
  add(true, {"availability",
             say("{} of {} in the {}", availability_of(all), say_count(all.nodes, "node"),
                 all.has_inventory ? Phrase("inventory") : "log"),
             all.availability.has_value()});
  const double unobserved =
      in_seconds(all.until.micros - all.since.micros) / 3600 - all.observed_hours;
  if (unobserved >= 1) {
    add(true, {"not observed", in_tenths(unobserved) + " hours of gaps in the log are left out"});
  }
  add(all.mean_hours_to_repair.has_value(),
      {"time to repair", say("median {} h, mean {} h", in_tenths(all.median_hours_to_repair),
                             in_tenths(all.mean_hours_to_repair))});
  add(all.node_hours_between_failures.has_value(),
      {"between failures",
       say("{} h on the machine, {} h on a node", in_tenths(all.mean_hours_between_failures),
           in_tenths(all.node_hours_between_failures))});
  const auto add_apart = [&](const Phrase& label, std::uint64_t count, double hours) {
    add(count > 0 || hours != 0,
        {label,
         say("{}, {} node-hours, not counted above", say_count(count, "time"), in_tenths(hours)),
         hours > 0});
  };
  add_apart("planned downtime", all.planned, all.planned_hours);
  add_apart("in excluded periods", all.excluded, all.excluded_hours);
  add(all.victims && !all.knows_victims(),
      {"jobs killed", "not known, since the store lacks this period's jobs or their nodes"});
  if (!all.knows_victims()) return found;
  const long by_chance = std::lround(all.victims_by_chance->value_or(0));
  add(true, {"jobs killed",
             say("{}", **all.victims) +
                 only_if(by_chance > 0, say(" (about {} of them may be coincidence)", by_chance)),
             by_chance > 0 && **all.victims > 0});
  add(true, {"lost", say("{} node-hours, {} GPU-hours", in_tenths(*all.node_hours_lost),
                         in_tenths(*all.gpu_hours_lost))});
  return found;
}

void print_headline(const stages::OutageSummary& all) {
  if (all.lies_in_gap()) {
    return print_text("Nothing is known of this period, which lies in a gap in the log.\n");
  }
  TextTable table;
  const auto name = [](std::string_view node) { return Phrase(abbreviated(node, 40), ""); };
  for (const OutageFinding& found : outage_findings(all, name)) {
    table.add_row({found.label, found.text});
  }
  table.print();
}

void print(const stages::OutageSummary& summary) {
  const io::TimeZone zone(summary.timezone);
  print_text("Outages{} from {} to {} ({})\n", summary.simulated ? " of a simulated log" : "",
             zone.minute(summary.since.micros), zone.minute(summary.until.micros), zone.label());
  print_headline(summary);
  if (summary.groups) print_groups(summary);
  if (summary.jobs) print_costs(summary, zone);
}

}  // namespace rasmine::cli
