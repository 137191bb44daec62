#include "stages/nodes/notices.hpp"

#include "io/store/manifest_file.hpp"
#include "kernels/runs/periods.hpp"
#include "mpi/dataflow.hpp"
#include "stages/nodes/node_tracer.hpp"
#include "stages/nodes/one_clock.hpp"

namespace rasmine::stages {

void find_notices(Context& context, const io::StorePaths& paths, io::Manifest& manifest) {
  mpi::Communicator& comm = context.comm;
  manifest.notices.clear();
  if (manifest.verdicts() == 0) return;
  const io::Timeline timeline(io::broadcast_manifest(comm, manifest), paths.store);
  const Micros gap = manifest.thresholds.incident_gap;
  std::vector<io::Notice> notices;
  std::vector<Incident> bursts;
  nodes::LogMatcher matcher;
  const auto on_node = [&](const NodeTrace& trace) {
    matcher.add(trace.records);
    std::vector<Incident> of_node;
    for (const nodes::Downtime& downtime : trace.downtimes) {
      for (std::size_t i = downtime.begin; i < downtime.end; ++i) {
        const NodeEntry& entry = *trace.entries[i];
        if (nodes::is_notice(trace.records[i], downtime)) {
          notices.push_back({entry.time, entry.tag});
        } else if (entry.fatal) {
          extend_bursts(of_node, {entry.time, entry.time + entry.span, trace.counts[i]}, gap);
        }
      }
    }
    bursts.insert(bursts.end(), of_node.begin(), of_node.end());
  };
  const auto on_placeless = [&](const NodeEntry& entry) {
    const Incident burst{entry.time, entry.time + entry.span, entry.records};
    if (bursts.empty() || burst.first < bursts.back().first) return bursts.push_back(burst);
    extend_bursts(bursts, burst, gap);
  };
  ReasonRules rules(timeline);
  trace_nodes(context, timeline, rules, {.on_node = on_node, .on_placeless = on_placeless});
  require_one_clock(context, timeline, matcher);

  manifest.incidents =
      join_bursts(dist::flattened(comm.gather(join_bursts(std::move(bursts), gap))), gap);
  manifest.notices = dist::flattened(comm.gather(notices));
  std::ranges::sort(manifest.notices);
  manifest.notices.erase(std::unique(manifest.notices.begin(), manifest.notices.end()),
                         manifest.notices.end());
}

}  // namespace rasmine::stages
