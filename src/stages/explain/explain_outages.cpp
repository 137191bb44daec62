#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "kernels/base/text.hpp"
#include "stages/explain/evidence.hpp"
#include "stages/report/wording.hpp"

namespace rasmine::stages::explaining {
namespace {

// From the downtimes that began before a moment, in order: the nodes that are out of service at it.
class DownNodes {
 public:
  explicit DownNodes(Micros moment) : moment_(moment) {}

  void add(const nodes::Outage& outage) {
    if (outage.service_at(moment_) != nodes::Service::kUpOrUnknown) down_[outage.node] = outage;
  }

  const std::map<std::string, nodes::Outage>& all() const { return down_; }

  // "2 nodes were down after a failure, and 32 were in planned downtime."
  std::string in_words() const {
    constexpr std::array kStates{"down after a failure", "draining after a failure",
                                 "in planned downtime"};
    std::array<std::uint64_t, kStates.size()> counts{};
    for (const auto& [node, outage] : down_) {
      ++counts[!outage.is_failure()                                  ? 2
               : outage.service_at(moment_) == nodes::Service::kDown ? 0
                                                                     : 1];
    }
    std::vector<std::string> parts;
    for (std::size_t state = 0; state < counts.size(); ++state) {
      if (counts[state] == 0) continue;
      parts.push_back(fmt::format("{} {} {}", counted(counts[state], "node"),
                                  counts[state] > 1 ? "were" : "was", kStates[state]));
    }
    return parts.empty() ? "no node was down after a failure."
                         : absl::StrJoin(parts, ", and ") + '.';
  }

 private:
  Micros moment_;
  std::map<std::string, nodes::Outage> down_;
};

// Keeps the downtimes that began nearest to a moment. The first is the nearest failure, if any.
void keep_nearest(std::vector<nodes::Outage>& kept, const nodes::Outage& outage, Micros moment) {
  const auto order = [&](const nodes::Outage& of) {
    return std::pair(!of.is_failure(), std::abs(of.start - moment));
  };
  kept.insert(std::ranges::upper_bound(kept, order(outage), {}, order), outage);
  if (kept.size() > kMostRowsShown) kept.pop_back();
}

std::vector<ExplainedOutage> shown_in_order(std::vector<nodes::Outage> outages) {
  std::ranges::stable_sort(outages, {}, &nodes::Outage::start);
  std::vector<ExplainedOutage> shown;
  std::ranges::transform(outages, std::back_inserter(shown), as_shown);
  return shown;
}

void describe_victims(const Evidence& evidence, Vicinity& vicinity, Period starts,
                      Explanation& out) {
  if (!evidence.join) return;
  std::uint64_t count = 0;
  double node_hours = 0;
  std::vector<std::string> ids;
  evidence.join->victims.scan([&](const nodes::Victim& victim) {
    if (victim.outage_start < starts.first || victim.outage_start > starts.last) return;
    if (!vicinity.holds(victim.node)) return;
    node_hours += victim.node_hours;
    if (++count <= kMostRowsShown) ids.push_back(victim.job_id);
  });
  if (count > ids.size()) ids.emplace_back("...");
  out.details.push_back(count == 0 ? "No job was killed."
                                   : fmt::format("That killed {} and lost {} node-hours: {}",
                                                 counted(count, "job"), report::about(node_hours),
                                                 absl::StrJoin(ids, ", ")));
}

Vicinity known_vicinity(const Evidence& evidence, const std::optional<std::string>& name) {
  Vicinity vicinity(name, evidence.timeline.hierarchy());
  const auto is_asked = [&](const std::string& node) { return vicinity.holds(node); };
  if (!name || std::ranges::any_of(evidence.timeline.inventory().nodes, is_asked) ||
      evidence.has_any_record(vicinity)) {
    return vicinity;
  }
  throw InputError(fmt::format("neither the log nor the inventory of {} has a node '{}'",
                               evidence.timeline.paths().store.string(), abbreviated(*name, 80)));
}

void describe_places(const LocationHierarchy& hierarchy, std::string_view name, Explanation& out) {
  std::vector<std::string> places;
  for (std::size_t level = 0; level < hierarchy.levels().size(); ++level) {
    const std::string_view place = hierarchy.place(level, name);
    if (place.empty() || place == hierarchy.node_of(name)) continue;
    places.push_back(fmt::format("{} {}", hierarchy.levels()[level].name, place));
  }
  if (!places.empty()) out.details.push_back("Its places: " + absl::StrJoin(places, ", ") + '.');
}

}  // namespace

Explanation explain_node(const Evidence& evidence, const std::string& name) {
  const Period log = evidence.outages.observation.period;
  Vicinity vicinity = known_vicinity(evidence, name);
  DownNodes down(log.last);
  std::vector<nodes::Outage> latest;
  std::uint64_t failures = 0, in_mass_failures = 0, others = 0;
  double down_hours = 0;
  evidence.outages.outages.scan([&](const nodes::Outage& outage) {
    if (!vicinity.holds(outage.node)) return;
    down.add(outage);
    keep_nearest(latest, outage, log.last);
    ++(outage.is_failure() ? failures : others);
    in_mass_failures += outage.mass_failure != 0 ? 1 : 0;
    down_hours += outage.is_failure() ? in_seconds(outage.length) / 3600 : 0;
  });

  Explanation out;
  out.verdict = fmt::format("{} had {} {}.", abbreviated(name, 100),
                            failures == 0 ? "no outage" : counted(failures, "outage"),
                            evidence.period_in_words());
  if (down_hours > 0) {
    out.details.push_back(fmt::format("It was down for {} node-hours.", report::about(down_hours)));
  }
  if (!down.all().empty()) out.details.push_back("When the log ends, " + down.in_words());
  if (in_mass_failures > 0) {
    out.details.push_back(
        fmt::format("Mass failures, which say nothing about a node, account for {}.",
                    counted(in_mass_failures, "outage")));
  }
  if (failures > 0) describe_victims(evidence, vicinity, {kLongAgo, kNever}, out);
  if (failures > 0)
    out.details.push_back("The latest: " + outage_in_words(latest.front(), evidence.zone));
  if (others > 0) {
    out.details.push_back(
        fmt::format("It had planned or excluded downtime {}.", counted(others, "time")));
  }
  describe_places(evidence.timeline.hierarchy(), name, out);
  const Micros moment = failures > 0 ? latest.front().start : log.last;
  out.records = evidence.records(vicinity, {moment - kAround, moment + kAround}, moment);
  out.outages = shown_in_order(std::move(latest));
  return out;
}

Explanation explain_moment(const Evidence& evidence, Micros time,
                           const std::optional<std::string>& node) {
  const Period around{time - kAround, time + kAround};
  const Period log = evidence.outages.observation.period;
  if (around.last < log.first || around.first > log.last) {
    throw InputError(fmt::format("{} lies outside the log, which runs {}",
                                 moment_in_words(time, evidence.zone), evidence.period_in_words()));
  }
  Vicinity vicinity = known_vicinity(evidence, node);
  DownNodes down(time);
  std::vector<nodes::Outage> nearest;
  std::uint64_t failures = 0, in_mass_failures = 0;
  const io::OutageTable& table = evidence.outages.outages;
  table.scan(0, table.rows_before(around.last + 1), [&](const nodes::Outage& outage) {
    if (!vicinity.holds(outage.node)) return;
    down.add(outage);
    if (outage.start < around.first) return;
    keep_nearest(nearest, outage, time);
    failures += outage.is_failure() ? 1 : 0;
    in_mass_failures += outage.mass_failure != 0 ? 1 : 0;
  });
  for (const auto& entry : down.all()) {
    if (entry.second.start < around.first) keep_nearest(nearest, entry.second, time);
  }

  Explanation out;
  out.verdict = fmt::format(
      "{} began{} within an hour of {}{}.",
      failures == 0 ? "No outage" : counted(failures, "outage"),
      node ? " on " + abbreviated(*node, 100) : "", moment_in_words(time, evidence.zone),
      in_mass_failures == 0
          ? ""
          : fmt::format(", {} in a mass failure", format_count(in_mass_failures)));
  if (failures > 0) describe_victims(evidence, vicinity, around, out);
  if (failures > 0)
    out.details.push_back("The nearest: " + outage_in_words(nearest.front(), evidence.zone));
  out.details.push_back("At that moment " + down.in_words());
  if (evidence.outages.observation.length_within(around.first, around.last) == 0 &&
      log.last > log.first) {
    out.verdict = fmt::format("What happened at {} is not known: the log has a gap there.",
                              moment_in_words(time, evidence.zone));
    out.details.clear();
  }
  out.records = evidence.records(vicinity, around, time);
  out.outages = shown_in_order(std::move(nearest));
  return out;
}

}  // namespace rasmine::stages::explaining
