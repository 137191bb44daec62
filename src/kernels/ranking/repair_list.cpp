#include "kernels/ranking/repair_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/nodes/host_list.hpp"
#include "kernels/ranking/list_maker.hpp"

namespace rasmine::ranking {
namespace {

constexpr double kChronicChance = 0.05;

// With no model: a node's own rate so far, drawn toward the machine's by one outage's worth.
double counted_hazard(const MachineSurvey& machine, double own_outages) {
  const Calendar& calendar = machine.calendar;
  const double horizons = std::max(1.0, static_cast<double>(calendar.now() - calendar.start()) /
                                            static_cast<double>(calendar.horizon()));
  const double mean =
      static_cast<double>(machine.own_outages + 1) / static_cast<double>(machine.nodes);
  return (own_outages + 1) / (horizons + horizons / mean);
}

}  // namespace

double chance_of_as_many(std::uint64_t count, std::uint64_t outages, std::uint64_t nodes) {
  if (count > outages) return 0;
  if (nodes < 2) return 1;
  const auto all = static_cast<double>(outages);
  const double share = 1 / static_cast<double>(nodes);
  auto k = static_cast<double>(count);
  // The binomial's terms, which fall from the mean on.
  double term = std::exp(std::lgamma(all + 1) - std::lgamma(k + 1) - std::lgamma(all - k + 1) +
                         k * std::log(share) + (all - k) * std::log1p(-share));
  double tail = 0;
  for (; term > tail * 1e-12; ++k) {
    tail += term;
    term *= (all - k) / (k + 1) * share / (1 - share);
  }
  return std::min(1.0, tail * static_cast<double>(nodes));
}

std::uint64_t fewest_chronic_outages(std::uint64_t outages, std::uint64_t nodes) {
  std::uint64_t count = outages / std::max<std::uint64_t>(nodes, 1) + 1;
  while (chance_of_as_many(count, outages, nodes) >= kChronicChance) ++count;
  return count;
}

CurrentList describe_list(const MachineSurvey& machine, const CutoffLists& lists, std::uint64_t top,
                          std::vector<ChronicNode> chronic) {
  CurrentList list;
  list.at = {machine.calendar.now()};
  list.horizon_seconds = in_seconds(machine.calendar.horizon());
  list.top = top;
  list.known_nodes = machine.nodes;
  list.own_outages = machine.own_outages;
  list.ranked_by = lists.acting_ranker();
  if (!lists.has_model) {
    list.fallback = fmt::format(
        "There is too little history for risk, which needs {} cases of a known node failing by "
        "itself. This list is the baseline {}, and its probabilities are rough.",
        kFewestExamples, name_of(list.ranked_by));
  }
  std::vector<std::string> names;
  for (const RankedNode& entry : lists.list(kRisk)) {
    const double hazard =
        lists.has_model
            ? entry.score
            : counted_hazard(machine, list.ranked_by == kMostFailures ? entry.score : 0);
    list.nodes.push_back(
        {entry.node, probability_of(hazard), {}, entry.service != Service::kUpOrUnknown});
    for (const Phrase& reason : entry.reasons) {
      list.nodes.back().reasons.push_back(reason.text());
      list.nodes.back().anonymous_reasons.push_back(reason.text(true));
    }
    (nodes::is_plain_host_name(entry.node) ? names : list.not_in_host_list).push_back(entry.node);
  }
  list.host_list = nodes::fold_host_list(names);

  std::ranges::sort(chronic, [](const ChronicNode& one, const ChronicNode& other) {
    return std::tie(other.outages, one.node) < std::tie(one.outages, other.node);
  });
  for (ChronicNode& node : chronic) {
    node.chance = chance_of_as_many(node.outages, machine.own_outages, machine.nodes);
  }
  list.chronic_nodes = std::move(chronic);
  return list;
}

}  // namespace rasmine::ranking
