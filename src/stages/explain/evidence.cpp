#include "stages/explain/evidence.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/base/text.hpp"
#include "kernels/nodes/host_list.hpp"
#include "stages/report/wording.hpp"

namespace rasmine::stages::explaining {
namespace {

RunQuery query_for(const std::optional<std::string>& host_list) {
  return host_list ? RunQuery{.locations = {*host_list}} : RunQuery{};
}

}  // namespace

void NearestRecords::offer(std::uint32_t type, Micros time, std::string_view location,
                           std::string_view message) {
  constexpr std::size_t kMostOfOneType = 3;
  std::vector<NearbyRecord>& kept = of_type_[type];
  const auto place = std::ranges::find_if(kept, [&](const NearbyRecord& record) {
    return std::abs(record.time.micros - moment_) > std::abs(time - moment_);
  });
  const auto is_twin = [&](const NearbyRecord& record) {
    return record.time.micros == time && record.location == location;
  };
  if (place - kept.begin() == kMostOfOneType || std::ranges::any_of(kept, is_twin)) return;
  const EventType& kind = timeline_.types()[type];
  kept.insert(
      place,
      {{time}, std::string(location), kind.name, kind.category, kind.fatal, std::string(message)});
  if (kept.size() > kMostOfOneType) kept.pop_back();
}

std::vector<NearbyRecord> NearestRecords::choose() const {
  constexpr std::size_t kMostRecordsShown = 12;
  std::vector<std::uint32_t> types;
  for (const auto& entry : of_type_) types.push_back(entry.first);
  std::ranges::stable_sort(types, {}, [&](std::uint32_t type) {
    return std::pair(!timeline_.types()[type].fatal, timeline_.type_counts()[type].runs);
  });
  std::vector<NearbyRecord> chosen;
  for (const std::uint32_t type : types) {
    for (const NearbyRecord& record : of_type_.at(type)) {
      if (chosen.size() < kMostRecordsShown) chosen.push_back(record);
    }
  }
  std::ranges::stable_sort(chosen, {}, [](const NearbyRecord& of) { return of.time.micros; });
  return chosen;
}

Vicinity::Vicinity(const std::optional<std::string>& host_list, const LocationHierarchy& hierarchy)
    : within_(query_for(host_list), hierarchy) {
  nodes::expand_host_list(host_list.value_or(""), [&](std::string_view name) {
    for (std::size_t level = 0; level < hierarchy.levels().size(); ++level) {
      around_.emplace(hierarchy.place(level, hierarchy.node_of(name)));
    }
  });
  around_.erase("");
}

bool Vicinity::holds(std::string_view location) {
  return within_.wants_location(location) ||
         around_.contains(absl::string_view(location.data(), location.size()));
}

bool Evidence::has_any_record(Vicinity& vicinity) const {
  bool is_seen = false;
  outages.seen_nodes.scan(
      [&](const SeenNode& row) { is_seen = is_seen || vicinity.holds(row.node); });
  return is_seen;
}

std::vector<NearbyRecord> Evidence::records(Vicinity& vicinity, Period period, Micros moment,
                                            std::string_view job) const {
  NearestRecords nearest(timeline, moment);
  for (std::size_t index = 0; index < timeline.blocks().size(); ++index) {
    const Period starts = timeline.blocks()[index].starts;
    if (starts.last < period.first || starts.first > period.last) continue;
    const Block block = timeline.read_block(index, io::BlockText::kAll);
    for (const Piece& piece : block.pieces) {
      if (piece.first < period.first || piece.first > period.last) continue;
      if (!is_evidence(timeline, piece)) continue;
      const bool is_about_job = !job.empty() && block.jobs[piece.job] == job;
      if (is_about_job || vicinity.holds(block.locations[piece.location])) {
        nearest.offer(block, piece);
      }
    }
  }
  return nearest.choose();
}

std::string Evidence::period_in_words() const {
  return fmt::format("from {} to {}", moment_in_words(outages.observation.period.first, zone),
                     moment_in_words(outages.observation.period.last, zone));
}

std::string moment_in_words(Micros time, const io::TimeZone& zone) {
  std::string text = zone.format(time);
  return text.erase(text.find('.'), 7);
}

std::string length_in_words(Micros length) {
  return report::duration_in_words(in_seconds(length)).text();
}

std::optional<Timestamp> if_known(Micros time) {
  return time == kNever ? std::nullopt : std::optional(Timestamp{time});
}

ExplainedOutage as_shown(const nodes::Outage& outage) {
  return {{outage.start},
          if_known(outage.end),
          outage.node,
          outage.category,
          outage.message,
          outage.kind,
          outage.mass_failure != 0,
          if_known(outage.down_from),
          outage.reason};
}

std::string outage_in_words(const nodes::Outage& outage, const io::TimeZone& zone) {
  const bool is_planned = outage.kind == nodes::DowntimeKind::kPlanned;
  const char* setting = outage.mass_failure != 0                        ? " in a mass failure"
                        : outage.kind == nodes::DowntimeKind::kExcluded ? " in an excluded period"
                                                                        : "";
  const std::string ending = outage.end != kNever
                                 ? "was back after " + length_in_words(outage.end - outage.start)
                             : outage.awaits_return ? "the log shows no return to service"
                                                    : "the log does not tell for how long";
  std::string why = is_planned ? "" : outage.category;
  if (!outage.reason.empty()) why += (why.empty() ? "" : ": ") + abbreviated(outage.reason, 200);
  return fmt::format(
      "{} {} at {}{}{}, and {}.", outage.node, is_planned ? "was taken out of service" : "failed",
      moment_in_words(outage.start, zone), setting, why.empty() ? "" : " (" + why + ")", ending);
}

}  // namespace rasmine::stages::explaining
