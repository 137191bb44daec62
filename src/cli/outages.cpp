#include "cli/outages.hpp"

#include <fmt/core.h>

#include <cmath>

#include "cli/commands.hpp"
#include "cli/metrics_file.hpp"
#include "cli/print_text.hpp"
#include "cli/table.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::cli {
namespace {

constexpr std::size_t kUnexplainedPrinted = 5;

std::string in_tenths(std::optional<double> value) {
  return value ? format_tenths(*value) : "-";
}

std::string availability_of(const nodes::OutageFigures& figures) {
  if (figures.observed_hours == 0) return "not observed";
  return figures.availability ? fmt::format("{:.3f}%", 100 * *figures.availability) : "not known";
}

std::vector<std::string> joined(std::vector<std::string> first,
                                const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<std::string> victim_heading() {
  return {"jobs killed", "by chance", "node-hours lost", "GPU-hours lost"};
}

std::vector<std::string> victim_cells(const nodes::VictimFigures& figures) {
  if (!figures.victims) return {};
  return {figures.knows_victims() ? format_count(**figures.victims) : "-",
          in_tenths(*figures.victims_by_chance), in_tenths(*figures.node_hours_lost),
          in_tenths(*figures.gpu_hours_lost)};
}

void print_reasons(const stages::OutageSummary& summary) {
  const std::vector<std::string> heading{"reason", "class", "category", "times", "hours"};
  Table table(summary.victims ? joined(heading, victim_heading()) : heading);
  for (const auto& group : *summary.groups) {
    table.add_row(
        joined({abbreviated(group.name, 70), std::string(name_of(*group.kind)), *group.category,
                format_count(group.outages + group.planned + group.excluded),
                in_tenths(group.down_hours + group.planned_hours + group.excluded_hours)},
               victim_cells(group)));
  }
  print_text("\n");
  table.print();
}

void print_groups(const stages::OutageSummary& summary) {
  if (summary.by == "reason") return print_reasons(summary);
  const std::vector<std::string> heading{summary.by.value_or(""), "outages",      "down hours",
                                         "median repair",         "availability", "planned hours"};
  Table table(summary.victims ? joined(heading, victim_heading()) : heading);
  for (const auto& group : *summary.groups) {
    if (group.observed_hours == 0 && group.outages == 0) {
      table.add_row(
          joined({group.name, "-", "-", "-", availability_of(group), "-"}, victim_cells(group)));
      continue;
    }
    table.add_row(joined({group.name, format_count(group.outages), in_tenths(group.down_hours),
                          in_tenths(group.median_hours_to_repair), availability_of(group),
                          in_tenths(group.planned_hours)},
                         victim_cells(group)));
  }
  print_text("\n");
  table.print();
}

void print_costs(const stages::JobCosts& costs, const io::TimeZone& zone) {
  Table causes(joined({"cause"}, victim_heading()));
  for (const auto& cause : costs.by_cause)
    causes.add_row(joined({cause.name}, victim_cells(cause)));
  Table sizes(joined(joined({"job's nodes", "jobs"}, victim_heading()), {"hours to interruption"}));
  for (const auto& size : costs.by_size) {
    sizes.add_row(joined(joined({size.name, format_count(size.jobs)}, victim_cells(size)),
                         {in_tenths(size.mean_hours_to_interruption)}));
  }
  if (!costs.by_cause.empty()) {
    print_text("\n");
    causes.print();
    print_text("\n");
    sizes.print();
  }
  if (costs.stopped_by_planned_downtime > 0) {
    print_text("\nPlanned or excluded downtime stopped {} besides.\n",
               counted(costs.stopped_by_planned_downtime, "job"));
  }
  if (costs.unexplained.empty()) return;
  print_text("\nNo record explains {}; 'rasmine export DIR unexplained' lists all.\n",
             counted(costs.unexplained_node_fails, "NODE_FAIL job"));
  Table jobs({"job", "user", "end", "nodes"});
  for (std::size_t i = 0; i < std::min(costs.unexplained.size(), kUnexplainedPrinted); ++i) {
    const stages::UnexplainedJob& job = costs.unexplained[i];
    jobs.add_row(
        {job.job_id, job.user, zone.minute(job.end.micros), abbreviated(job.node_list, 60)});
  }
  jobs.print();
}

}  // namespace

void print_headline(const stages::OutageSummary& all) {
  if (all.observed_hours == 0 && all.outages == 0 && all.until.micros > all.since.micros) {
    return print_text("Nothing is known of this period, which lies in a gap in the log.\n");
  }
  Table table;
  std::string outages = format_count(all.outages) + " on " + counted(all.failed_nodes, "node");
  if (all.mass_failures > 0) {
    outages += fmt::format(", {} of them in {}", format_count(all.outages_in_mass_failures),
                           counted(all.mass_failures, "mass failure"));
  }
  table.add_row({"outages", outages});
  if (all.still_down > 0) {
    table.add_row(
        {"still down", counted(all.still_down, "node") + ", counted to the end of the log"});
  }
  if (all.outages_without_length > 0) {
    table.add_row({"length unknown",
                   counted(all.outages_without_length, "outage") + ", with no hours counted"});
  }
  const bool lacks_hours = all.down_hours == 0 && all.outages_without_length > 0;
  std::string down = lacks_hours ? "not known" : in_tenths(all.down_hours) + " node-hours";
  if (const auto& most = all.most_downtime) {
    down += fmt::format(", {} of them on {} alone", in_tenths(most->down_hours),
                        abbreviated(most->node, 40));
  }
  table.add_row({"down", down});
  table.add_row(
      {"availability", fmt::format("{} of {} {}", availability_of(all), counted(all.nodes, "node"),
                                   all.has_inventory ? "in the inventory" : "in the log")});
  const double unobserved =
      in_seconds(all.until.micros - all.since.micros) / 3600 - all.observed_hours;
  if (unobserved >= 1) {
    table.add_row(
        {"not observed", in_tenths(unobserved) + " hours of gaps in the log are left out"});
  }
  if (all.mean_hours_to_repair) {
    table.add_row({"time to repair",
                   fmt::format("median {} h, mean {} h", in_tenths(all.median_hours_to_repair),
                               in_tenths(all.mean_hours_to_repair))});
  }
  if (all.node_hours_between_failures) {
    table.add_row({"between failures", fmt::format("{} h on the machine, {} h on a node",
                                                   in_tenths(all.mean_hours_between_failures),
                                                   in_tenths(all.node_hours_between_failures))});
  }
  const auto add_apart = [&](const char* name, std::uint64_t count, double hours) {
    if (count == 0 && hours == 0) return;
    table.add_row({name, fmt::format("{}, {} node-hours, not counted above", counted(count, "time"),
                                     in_tenths(hours))});
  };
  add_apart("planned downtime", all.planned, all.planned_hours);
  add_apart("in excluded periods", all.excluded, all.excluded_hours);
  if (all.victims && !all.knows_victims()) {
    table.add_row(
        {"jobs killed", "not known, since the store lacks this period's jobs or their nodes"});
  } else if (all.victims) {
    const long by_chance = std::lround(all.victims_by_chance->value_or(0));
    table.add_row(
        {"jobs killed", format_count(**all.victims) +
                            (by_chance == 0 ? ""
                                            : fmt::format(" (about {} of them may be coincidence)",
                                                          format_count(by_chance)))});
    table.add_row(
        {"lost", fmt::format("{} node-hours, {} GPU-hours", in_tenths(*all.node_hours_lost),
                             in_tenths(*all.gpu_hours_lost))});
  }
  table.print();
}

void print(const stages::OutageSummary& summary) {
  const io::TimeZone zone(summary.timezone);
  print_text("Outages{} from {} to {} ({})\n", summary.simulated ? " of a simulated log" : "",
             zone.minute(summary.since.micros), zone.minute(summary.until.micros), zone.label());
  print_headline(summary);
  if (summary.groups) print_groups(summary);
  if (summary.jobs) print_costs(*summary.jobs, zone);
}

void add_outages(Command& program) {
  Command command = program.subcommand(
      "outages", "Show downtime, availability and the jobs that failures killed");
  command.example("rasmine outages history --by month");
  command.example("rasmine outages history --since 2025-03-01 --until 2025-04-01 --by rack");
  auto& store = command.keep<std::string>();
  auto& query = command.keep<stages::OutageQuery>();
  command.option("DIR", store, "The store").required();
  command.time("--since", query.since, "From this date or time on");
  command.time("--until", query.until, "Up to, but without, this date or time");
  command
      .option("--by", query.by, "Give a row for each month, category, reason, or place of a level")
      .value_name("month|category|reason|LEVEL");
  const MetricsFile& metrics = MetricsFile::add_to(command);
  command.on_run(Ranks::kAll, Summary::kJson, [&store, &query, &metrics](Invocation& call) {
    metrics.require_writable(call);
    call.open_store(store);
    const stages::OutageSummary summary = stages::summarise_outages(call.context, store, query);
    metrics.write(call, summary);
    call.show(summary, print);
  });
}

}  // namespace rasmine::cli
