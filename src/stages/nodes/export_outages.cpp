#include "stages/nodes/export_outages.hpp"

#include <absl/container/flat_hash_map.h>

#include "stages/nodes/victims.hpp"

namespace rasmine::stages {
namespace {

// By an outage's start and node.
using OutageNumbers = absl::flat_hash_map<std::pair<Micros, std::string>, std::int64_t>;

void write_incident_id(const io::Timeline& timeline, Micros time, io::CsvWriter& csv) {
  const std::vector<Incident>& incidents = timeline.incidents();
  const auto found = std::ranges::lower_bound(incidents, time, {}, &Incident::last);
  const bool is_in_one = found != incidents.end() && found->first <= time;
  is_in_one ? csv.integer(found - incidents.begin() + 1) : csv.text("");
}

OutageNumbers count_by_outage(const io::VictimTable& victims) {
  OutageNumbers counts;
  victims.scan([&](nodes::Victim& job) { ++counts[{job.outage_start, std::move(job.node)}]; });
  return counts;
}

void export_downtime(Context& context, const std::filesystem::path& store, bool failures,
                     io::CsvWriter& csv) {
  const io::Timeline timeline(context.comm, store);
  const io::OutageTable outages = find_outage_tables(context, timeline, kLongAgo).outages;
  const std::optional<VictimTables> join = find_victim_tables(context, timeline);
  if (!context.comm.is_root()) return;
  OutageNumbers victims;
  if (join) victims = count_by_outage(failures ? join->victims : join->stopped);
  csv.header({"start", "end", "node", "category", "message", "mass_failure", "victims", "type",
              "kind", "hours", "outage_id", "incident_id", "down_from", "reason"});
  std::int64_t id = 0;
  outages.scan([&](const nodes::Outage& outage) {
    ++id;
    if (outage.is_failure() != failures) return;
    const bool has_end = outage.end != kNever;
    csv.text(format_time(outage.start)).text(has_end ? format_time(outage.end) : "");
    csv.text(outage.node).text(outage.category).text(outage.message);
    const auto found = victims.find({outage.start, outage.node});
    csv.integer(outage.mass_failure == 0 ? 0 : 1)
        .integer(found == victims.end() ? 0 : found->second);
    csv.text(outage.type).text(name_of(outage.kind));
    (outage.has_length() ? csv.number(in_seconds(outage.length) / 3600) : csv.text("")).integer(id);
    write_incident_id(timeline, failures ? outage.start : kNever, csv);
    csv.text(outage.down_from == kNever ? "" : format_time(outage.down_from))
        .text(outage.reason)
        .end_row();
  });
}

VictimTables require_join(Context& context, const io::Timeline& timeline) {
  const std::filesystem::path& store = timeline.paths().store;
  std::optional<VictimTables> join = find_victim_tables(context, timeline);
  if (!join) throw InputError(obstacle_to_join(store).value_or("the store's jobs have changed"));
  give_join_notices(context, timeline, join->facts);
  return *std::move(join);
}

}  // namespace

void export_outages(Context& context, const std::filesystem::path& store, io::CsvWriter& csv) {
  export_downtime(context, store, true, csv);
}

void export_planned(Context& context, const std::filesystem::path& store, io::CsvWriter& csv) {
  export_downtime(context, store, false, csv);
}

void export_victims(Context& context, const std::filesystem::path& store, io::CsvWriter& csv) {
  const io::Timeline timeline(context.comm, store);
  const VictimTables join = require_join(context, timeline);
  const io::OutageTable outages = find_outage_tables(context, timeline, kLongAgo).outages;
  if (!context.comm.is_root()) return;
  OutageNumbers ids = count_by_outage(join.victims);
  std::int64_t id = 0;
  outages.scan([&](const nodes::Outage& outage) {
    const auto found = ids.find({outage.start, outage.node});
    ++id;
    if (found != ids.end() && outage.is_failure()) found->second = id;
  });
  csv.header({"job_id", "user", "state", "node", "outage_start", "node_hours", "gpu_hours", "nodes",
              "account", "end", "category", "outage_id", "incident_id"});
  join.victims.scan([&](const nodes::Victim& job) {
    csv.text(job.job_id).text(job.user).text(job.state).text(job.node);
    csv.text(format_time(job.outage_start)).number(job.node_hours).number(job.gpu_hours);
    csv.integer(job.nodes).text(job.account).text(format_time(job.end)).text(job.category);
    csv.integer(ids.at({job.outage_start, job.node}));
    write_incident_id(timeline, job.outage_start, csv);
    csv.end_row();
  });
}

void export_unexplained(Context& context, const std::filesystem::path& store, io::CsvWriter& csv) {
  const VictimTables join = require_join(context, io::Timeline(context.comm, store));
  if (!context.comm.is_root()) return;
  csv.header({"job_id", "user", "end", "node_list", "node_hours"});
  join.unexplained.scan([&](const nodes::Victim& job) {
    csv.text(job.job_id).text(job.user).text(format_time(job.end)).text(job.node);
    csv.number(job.node_hours).end_row();
  });
}

}  // namespace rasmine::stages
