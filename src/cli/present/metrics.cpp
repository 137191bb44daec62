#include "io/results/metrics.hpp"

#include "cli/present/present.hpp"

namespace rasmine::cli {

void write_metrics(const std::string& path, const stages::OutageSummary& summary) {
  constexpr double kSecondsInHour = 3600;
  io::Metrics metrics;
  metrics.gauge("period_start_timestamp_seconds", "When the period of these figures begins.",
                in_seconds(summary.since.micros));
  metrics.gauge("period_end_timestamp_seconds", "When it ends, at the end of the log or before.",
                in_seconds(summary.until.micros));
  metrics.gauge("availability_ratio", "The share of the nodes' time that was not lost to outages.",
                summary.availability);
  metrics.gauge("nodes", "Nodes in the inventory, or else in the log.", summary.nodes);
  metrics.gauge("observed_seconds", "The part of the period that the log covers.",
                summary.observed_hours * kSecondsInHour);
  if (summary.observed_hours > 0 || summary.outages > 0) {
    metrics.gauge("outages", "Outages that began in the period.", summary.outages);
    metrics.gauge("mass_failures", "Mass failures in the period.", summary.mass_failures);
  }
  if (summary.availability) {
    metrics.gauge("down_node_seconds", "Time that nodes were down in the period.",
                  summary.down_hours * kSecondsInHour);
  }
  if (summary.knows_victims()) {
    metrics.gauge("jobs_killed", "Jobs that failures killed in the period.", **summary.victims);
    metrics.gauge("lost_node_seconds", "The nodes times the run time of those jobs.",
                  **summary.node_hours_lost * kSecondsInHour);
  }
  metrics.write(path);
}

void write_metrics(const std::string& path, const ranking::RepairList& list) {
  io::Metrics metrics;
  metrics.gauge("repair_list_timestamp_seconds", "The time up to which the list knows the log.",
                in_seconds(list.at.micros));
  metrics.gauge("repair_list_horizon_seconds", "How far ahead an outage counts.",
                list.horizon_seconds);
  metrics.gauge("repair_list_fallback", "1 if a baseline made the list, for lack of history.",
                list.fallback ? 1 : 0);
  metrics.gauge("node_risk_ratio", "A listed node's probability of an outage within the horizon.");
  for (const auto& node : list.nodes) metrics.sample({{"node", node.node}}, node.probability);
  metrics.gauge("node_down", "1 if a listed node is down or drained.");
  for (const auto& node : list.nodes) metrics.sample({{"node", node.node}}, node.down ? 1 : 0);
  if (list.cuts > 0) {
    metrics.gauge("ranker_precision_ratio", "The share of a ranker's listed nodes that failed.");
    for (const auto& [name, score] : list.rankers) {
      metrics.sample({{"ranker", name}}, score.precision);
    }
    metrics.gauge("ranker_caught_ratio", "The share of failing nodes that a ranker had listed.");
    for (const auto& [name, score] : list.rankers) metrics.sample({{"ranker", name}}, score.caught);
  }
  metrics.write(path);
}

}  // namespace rasmine::cli
