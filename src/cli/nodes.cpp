#include "cli/nodes.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/metrics_file.hpp"
#include "cli/print_text.hpp"
#include "cli/table.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/base/text.hpp"
#include "stages/ranking/rank_nodes.hpp"

namespace rasmine::cli {
namespace {

using ranking::RepairList;

constexpr std::size_t kChronicNodesShown = 20;
constexpr std::size_t kLongestNodeShown = 64;
constexpr double kSurestShown = 0.999;

struct NodesOptions {
  std::string store;
  stages::RankOptions rank;
  bool host_list = false;
};

std::string whole_hours(double hours) {
  return format_count(std::llround(hours));
}

void print_listed_nodes(const RepairList& list) {
  print_text("The likeliest of {} to fail within {} of {}{}:\n", counted(list.known_nodes, "node"),
             format_duration(std::llround(list.horizon_seconds) * kSecond),
             io::TimeZone(list.timezone.value_or("")).minute(list.at.micros),
             list.simulated ? " (simulated log)" : "");
  if (list.fallback) print_text("{}\n", *list.fallback);
  if (list.nodes.empty()) return print_text("Nothing in the log speaks against any node.\n");
  // The space keeps the table from taking reasons for numbers.
  Table table({"", "node", "probability", " reasons"});
  for (std::size_t i = 0; i < list.nodes.size(); ++i) {
    const ranking::ListedNode& node = list.nodes[i];
    table.add_row({std::to_string(i + 1), abbreviated(node.node, kLongestNodeShown),
                   probability_text(node), (node.down ? " DOWN NOW; " : " ") + node.reasons.at(0)});
    for (std::size_t more = 1; more < node.reasons.size(); ++more) {
      table.add_row({"", "", "", " " + node.reasons[more]});
    }
  }
  table.print();
  if (!list.host_list.empty()) {
    print_text("\nFor scontrol or sbatch --exclude: '{}'\n", list.host_list);
  }
  if (!list.host_list.empty() && !list.not_in_host_list.empty()) {
    print_text("That leaves out {} that a shell or Slurm would not take for one host.\n",
               counted(list.not_in_host_list.size(), "name"));
  }
}

void print_chronic_nodes(const RepairList& list) {
  if (list.chronic_nodes.empty()) {
    return print_text("\nNo node has failed more often than chance allows.\n");
  }
  std::vector<std::string> names;
  for (const ranking::ChronicNode& node : list.chronic_nodes) {
    if (names.size() == kChronicNodesShown) {
      names.push_back(fmt::format("and {} more", list.chronic_nodes.size() - kChronicNodesShown));
      break;
    }
    names.push_back(fmt::format("{} ({})", printable(abbreviated(node.node, kLongestNodeShown)),
                                format_count(node.outages)));
  }
  print_text("\nFailing more often than chance allows, with {} among {}:\n  {}\n",
             counted(list.own_outages, "own outage"), counted(list.known_nodes, "node"),
             absl::StrJoin(names, ", "));
}

void print_rankers(const RepairList& list) {
  print_text("\nTrack record of the top {} at {}, after which nodes failed {}:\n", list.top,
             counted(list.cuts, "Monday"), counted(list.rankers[0].second.failing, "time"));
  std::vector<std::string> names{"ranker", "listed", "hits", "caught", "precision", "down hours"};
  if (list.node_hours_lost) names.emplace_back("node-hours lost");
  names.emplace_back("risk's lead in caught (95%)");
  Table table(std::move(names));
  for (const auto& [name, score] : list.rankers) {
    std::vector<std::string> row{name,
                                 format_count(score.listed),
                                 format_count(score.hits),
                                 percent(score.caught),
                                 percent(score.precision),
                                 whole_hours(score.down_hours)};
    if (score.node_hours_lost) row.push_back(whole_hours(*score.node_hours_lost));
    if (const auto& lead = score.risk_lead) {
      row.push_back(fmt::format("{:+.1f} ({:+.1f} to {:+.1f}) points", 100 * lead->caught,
                                100 * lead->caught_interval[0], 100 * lead->caught_interval[1]));
    }
    table.add_row(std::move(row));
  }
  std::vector<std::string> all{"all failing nodes", "", "", "", "", whole_hours(list.down_hours)};
  if (list.node_hours_lost) all.push_back(whole_hours(*list.node_hours_lost));
  table.add_row(std::move(all));
  table.print();
  if (list.fallback_cuts > 0) {
    print_text("A baseline stood in for risk at {}, for lack of history.\n",
               counted(list.fallback_cuts, "Monday"));
  }
}

void print_calibration(const RepairList& list) {
  if (list.calibration.empty()) return;
  print_text("\nHow risk's probabilities held:\n");
  Table table({"probability", "listed", "expected hits", "hits"});
  for (const ranking::ProbabilityBin& bin : list.calibration) {
    table.add_row({fmt::format("{:.0f} to {:.0f}%", 100 * bin.from, 100 * bin.to),
                   format_count(bin.listed), fmt::format("{:.1f}", bin.expected),
                   format_count(bin.hits)});
  }
  table.print();
}

void print_host_list(const RepairList& list) {
  print_text("{}\n", list.host_list);
}

}  // namespace

std::string probability_text(const ranking::ListedNode& node) {
  return percent(std::min(node.probability, kSurestShown));
}

void print(const RepairList& list) {
  print_listed_nodes(list);
  print_chronic_nodes(list);
  if (list.cuts > 0) print_rankers(list);
  print_text("{}\n", list.verdict);
  print_calibration(list);
}

void add_nodes(Command& program) {
  Command command =
      program.subcommand("nodes", "List the nodes likeliest to fail, with the list's track record");
  command.example("rasmine nodes history --top 10");
  auto& options = command.keep<NodesOptions>();
  command.option("DIR", options.store, "The store").required();
  command.option("--top", options.rank.top, "How many nodes to list").within(1, 1e9);
  command.duration("--horizon", options.rank.horizon, "How far ahead an outage counts", kHour);
  command.time("--at", options.rank.at, "Make the list from what was known before this time")
      .shown_default("the log's end");
  command.flag("--host-list", options.host_list, "Print only the nodes, as a Slurm host list");
  const MetricsFile& metrics = MetricsFile::add_to(command);
  command.on_run(Ranks::kAll, Summary::kJson, [&options, &metrics](Invocation& call) {
    metrics.require_writable(call);
    call.open_store(options.store, Purpose::kAddResult);
    const RepairList list = stages::rank_nodes(call.context, options.store, options.rank);
    metrics.write(call, list);
    if (!options.host_list) return call.show<RepairList>(list, print);
    if (list.fallback) call.context.notice(*list.fallback);
    for (const std::string& name : list.not_in_host_list) {
      call.context.notice(fmt::format("left out '{}', which is no plain host name",
                                      abbreviated(name, kLongestNodeShown)));
    }
    call.show(list, print_host_list);
  });
}

}  // namespace rasmine::cli
