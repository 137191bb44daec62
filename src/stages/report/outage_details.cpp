#include "stages/report/outage_details.hpp"

#include <absl/container/flat_hash_map.h>

#include <cmath>

#include "kernels/base/shortlist.hpp"
#include "mpi/dataflow.hpp"

namespace rasmine::stages::report {
namespace {

using nodes::Outage;

constexpr std::size_t kMostOfListedNode = 10;
constexpr std::size_t kMostOfWorstNode = 2;
// Each in the period, and outside it.
constexpr std::size_t kMostOwnOutages = 1000;
constexpr std::size_t kMostInMassFailures = 250;
// As far back as the repair list's reasons count recent errors.
constexpr Micros kLatestRecords = 28 * kDay;

bool is_earlier(const Outage& one, const Outage& other) {
  return std::tie(one.start, one.node) < std::tie(other.start, other.node);
}

bool is_later(const Outage& one, const Outage& other) {
  return is_earlier(other, one);
}

bool is_longer(const Outage& one, const Outage& other) {
  return one.length != other.length ? one.length > other.length : is_later(one, other);
}

// Keeps the longest outages, and the latest of each node that the page points to.
class OutageChooser {
 public:
  OutageChooser(const NodeMap& map, const std::vector<std::string>& listed)
      : period_(map.views[0].span) {
    for (const std::string& node : listed) of_node_.try_emplace(node, kMostOfListedNode, is_later);
    for (const MapView& view : map.views) {
      for (const WorstNode& worst : view.worst) {
        if (worst.outages > 0) of_node_.try_emplace(worst.node, kMostOfWorstNode, is_later);
      }
    }
  }

  void offer(const Outage& outage) {
    const bool is_outside = outage.start < period_.first || outage.start > period_.last;
    (outage.is_own() ? own_ : in_mass_failures_)[is_outside ? 1 : 0].offer(outage);
    const auto found = outage.is_own() ? of_node_.find(outage.node) : of_node_.end();
    if (found != of_node_.end()) found->second.offer(outage);
  }

  std::vector<Outage> take() {
    std::vector<Outage> all;
    const auto add = [&](Shortlist<Outage>& list) {
      std::ranges::move(list.take(), std::back_inserter(all));
    };
    std::ranges::for_each(own_, add);
    std::ranges::for_each(in_mass_failures_, add);
    for (auto& entry : of_node_) add(entry.second);
    std::ranges::sort(all, is_earlier);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

 private:
  Period period_;
  std::vector<Shortlist<Outage>> own_{2, {kMostOwnOutages, is_longer}};
  std::vector<Shortlist<Outage>> in_mass_failures_{2, {kMostInMassFailures, is_longer}};
  absl::flat_hash_map<std::string, Shortlist<Outage>> of_node_;
};

// Collective, and every rank gets them.
std::vector<Outage> choose_outages(Context& context, const io::OutageTable& outages,
                                   const NodeMap& map, const std::vector<std::string>& listed) {
  OutageChooser chooser(map, listed);
  dist::scan(context.comm, outages, [&](const Outage& outage) {
    if (outage.is_failure()) chooser.offer(outage);
  });
  std::vector<Outage> chosen = chooser.take();
  for (Outage& outage : chosen) outage.message = excerpt(outage.message);
  dist::for_each_on_root(context, std::move(chosen),
                         [&](const Outage& outage) { chooser.offer(outage); });
  chosen = chooser.take();
  mpi::broadcast_object(context.comm, chosen);
  return chosen;
}

void sum_totals(mpi::Communicator& comm, OutageDetails& details) {
  std::vector<std::uint64_t*> totals;
  for (auto& [name, node] : details.nodes) {
    totals.insert(totals.end(),
                  {&node.own_outages, &node.in_mass_failures, &node.down_seconds, &node.victims});
  }
  for (DetailedOutage& outage : details.outages) {
    totals.insert(totals.end(), {&outage.victims, &outage.node_seconds_lost});
  }
  std::vector<std::uint64_t> sums(totals.size());
  for (std::size_t i = 0; i < totals.size(); ++i) sums[i] = *totals[i];
  comm.sum_each(std::span(sums));
  for (std::size_t i = 0; i < totals.size(); ++i) *totals[i] = sums[i];
}

void count_totals(mpi::Communicator& comm, const io::OutageTable& outages,
                  const io::VictimTable* victims, OutageDetails& details) {
  dist::scan(comm, outages, [&](const Outage& outage) {
    const auto found = details.nodes.find(outage.node);
    if (found == details.nodes.end() || !outage.is_failure()) return;
    ++(outage.is_own() ? found->second.own_outages : found->second.in_mass_failures);
    found->second.down_seconds += outage.length / kSecond;
  });
  const auto count_victim = [&](const nodes::Victim& victim) {
    const auto node = details.nodes.find(victim.node);
    if (node == details.nodes.end()) return;
    ++node->second.victims;
    const auto key = [](const DetailedOutage& of) {
      return std::pair(of.outage.start, std::string_view(of.outage.node));
    };
    const std::pair wanted(victim.outage_start, std::string_view(victim.node));
    const auto outage = std::ranges::lower_bound(details.outages, wanted, {}, key);
    if (outage == details.outages.end() || key(*outage) != wanted) return;
    ++outage->victims;
    outage->node_seconds_lost += std::llround(victim.node_hours * 3600);
  };
  if (victims != nullptr) dist::scan(comm, *victims, count_victim);
  sum_totals(comm, details);
}

}  // namespace

OutageDetails find_details(Context& context, const LogPage& page, const io::OutageTable& outages,
                           const io::VictimTable* victims, const NodeMap& map,
                           std::vector<std::string> listed) {
  mpi::broadcast_object(context.comm, listed);
  OutageDetails details;
  std::vector<NodeAtMoment> starts;
  for (Outage& outage : choose_outages(context, outages, map, listed)) {
    details.nodes[outage.node];
    starts.push_back({outage.start, outage.node});
    details.outages.push_back({std::move(outage)});
  }
  for (const std::string& node : listed) details.nodes[node];
  count_totals(context.comm, outages, victims, details);
  auto found = find_nearby_records(context, page, starts);
  for (std::size_t i = 0; i < found.size(); ++i) details.outages[i].records = std::move(found[i]);
  found = find_latest_records(context, page, listed, kLatestRecords);
  for (std::size_t i = 0; i < found.size(); ++i) {
    details.nodes[listed[i]].latest_records = std::move(found[i]);
  }
  return details;
}

}  // namespace rasmine::stages::report
