#include "stages/nodes/node_tracer.hpp"

#include <fmt/core.h>

#include "io/store/manifest_file.hpp"
#include "io/text/shown_zone.hpp"
#include "kernels/base/error.hpp"
#include "kernels/nodes/node_questions.hpp"
#include "kernels/runs/periods.hpp"
#include "mpi/dataflow.hpp"
#include "stages/jobs/job_clock.hpp"
#include "stages/nodes/job_times.hpp"
#include "stages/nodes/signs_of_life.hpp"

namespace rasmine::stages {
namespace {

using nodes::Change;
using nodes::NodeRecord;

// A drain or an administrator's DOWN has the reason that was logged just before it, or else the
// one for which the node is out already.
void attach_reasons(NodeTrace& trace, ReasonRules& rules) {
  trace.reasons.assign(trace.records.size(), nullptr);
  const NodeEntry* latest = nullptr;
  bool is_out_for_it = false;
  for (std::size_t i = 0; i < trace.records.size(); ++i) {
    NodeRecord& record = trace.records[i];
    const NodeEntry& entry = *trace.entries[i];
    const bool takes_reason = record.is_drain() || record.change == Change::kSetDown;
    if (!entry.reason.empty()) {
      trace.reasons[i] = &entry;
      if (record.change == Change::kReason || (takes_reason && !record.is_row)) latest = &entry;
    }
    if (record.change == Change::kResume && latest != nullptr &&
        record.time >= latest->time + latest->span)
      latest = nullptr;
    if (record.is_return()) is_out_for_it = false;
    if (!takes_reason) continue;
    const bool is_fresh =
        latest != nullptr && record.time <= latest->time + latest->span + nodes::kLastWords;
    record.has_reason = trace.reasons[i] != nullptr || is_fresh;
    if (trace.reasons[i] == nullptr && (is_fresh || is_out_for_it)) trace.reasons[i] = latest;
    is_out_for_it = is_out_for_it || is_fresh;
    if (trace.reasons[i] != nullptr && !record.is_planned) {
      record.is_planned = rules.classify(trace.reasons[i]->reason).is_planned;
    }
  }
}

// Calls visit(trace) for each node of a slab, with all but its downtimes.
void for_each_node(std::span<const NodeEntry> slab, ReasonRules& rules, const auto& visit) {
  NodeTrace trace;
  dist::for_each_group(slab, &NodeEntry::node_hash, [&](std::span<const NodeEntry> entries) {
    trace.entries = each_record_once(entries, trace.counts);
    trace.records.clear();
    for (const NodeEntry* entry : trace.entries) trace.records.push_back(entry->record());
    attach_reasons(trace, rules);
    nodes::cancel_false_changes(trace.records);
    visit(trace);
  });
}

// One kind of question, for all nodes of a slab.
struct Inquiry {
  std::function<std::vector<nodes::Question>(std::span<const NodeRecord>)> ask;
  void (*note)(NodeRecord&, Micros answer);
  std::vector<NodeQuestion> questions{};
  std::vector<Micros> answers{};
  std::size_t noted = 0;
};

std::vector<Inquiry> inquire(Context& context, const io::Timeline& timeline, ReasonRules& rules,
                             const TraceOptions& options, std::span<const NodeEntry> slab) {
  if (timeline.manifest().state_records() == 0) return {};
  std::vector<Inquiry> all{{[gap = timeline.thresholds().temporal_gap](auto records) {
                              return nodes::ask_for_signs_of_life(records, gap);
                            },
                            [](NodeRecord& record, Micros time) { record.last_alive = time; }},
                           {nodes::ask_for_running_jobs,
                            [](NodeRecord& record, Micros time) { record.last_job_end = time; }},
                           {nodes::ask_for_new_jobs, [](NodeRecord& record, Micros negated) {
                              if (negated != kLongAgo) record.next_job_start = -negated;
                            }}};
  if (!options.in_full) all.erase(all.begin() + 1, all.end());
  for_each_node(slab, rules, [&](const NodeTrace& trace) {
    for (Inquiry& inquiry : all) {
      for (const nodes::Question& question : inquiry.ask(trace.records)) {
        inquiry.questions.push_back(
            {trace.entries[0]->node_hash, question.period, question.is_open});
      }
    }
  });
  QuestionBoard life(context.comm, all[0].questions);
  find_signs_of_life(context, timeline, life);
  all[0].answers = life.collect();
  if (!options.in_full) return all;
  QuestionBoard running(context.comm, all[1].questions);
  QuestionBoard starting(context.comm, all[2].questions);
  find_job_times(context, timeline, options.accounting, running, starting);
  all[1].answers = running.collect();
  all[2].answers = starting.collect();
  return all;
}

// The zone in which the scheduler's stamps would match most often.
io::TimeZone zone_that_fits(std::span<const nodes::MatchedHour> hours, nodes::LogShift shift,
                            const io::TimeZone& read_in) {
  std::vector<io::TimeZone> zones{io::TimeZone("UTC")};
  std::ranges::copy(io::usual_zones(), std::back_inserter(zones));
  const Micros offset = read_in.offset_at(hours.front().hour) + shift.lead;
  if (std::abs(offset) <= 14 * kHour) zones.emplace_back(io::offset_name(offset));
  return std::ranges::max(zones, {}, [&](const io::TimeZone& zone) {
    return nodes::count_matches(hours, shift.pair, [&](Micros time) {
      return zone.offset_at(time) - read_in.offset_at(time);
    });
  });
}

std::string describe_log_shift(const io::Timeline& timeline,
                               std::span<const nodes::MatchedHour> hours, nodes::LogShift shift) {
  const bool are_both_slurms = shift.pair == nodes::LogPair::kTableAndLog;
  const std::string fault = fmt::format(
      "the logs are by different clocks, so outages would count twice: {} is {} {}. ",
      shift.pair == nodes::LogPair::kLogAndNodes ? "the controller's log" : "the event table",
      describe_lead(shift.lead), are_both_slurms ? "the controller's log" : "the nodes' crashes");
  const std::string apart =
      "ingest the logs of each zone in turn into a new store, with --append and their own "
      "--timezone, the site's first";
  if (are_both_slurms) return fault + "To mend that, " + apart;
  return fmt::format(
      "{}Give all of the store's logs, with --force, without --append, and with the zone of the "
      "stamps that name none: --timezone {} fits. If those are in two zones, {}",
      fault, zone_that_fits(hours, shift, timeline.zone()).name(), apart);
}

}  // namespace

Doubt trace_nodes(Context& context, const io::Timeline& timeline, ReasonRules& rules,
                  const TraceOptions& options) {
  EntriesByNode sorter(context);
  const MachineNews news =
      collect_entries(context, timeline, rules, options.in_full, [&](NodeEntry&& entry) {
        if (!entry.node.empty()) return sorter.add(std::move(entry));
        if (options.on_placeless) options.on_placeless(entry);
      });
  sorter.for_each_part([&](const std::vector<NodeEntry>& slab) {
    std::vector<Inquiry> inquiries = inquire(context, timeline, rules, options, slab);
    for_each_node(slab, rules, [&](NodeTrace& trace) {
      for (Inquiry& inquiry : inquiries) {
        for (const nodes::Question& question : inquiry.ask(trace.records)) {
          inquiry.note(trace.records[question.record], inquiry.answers[inquiry.noted++]);
        }
      }
      trace.downtimes =
          nodes::find_downtimes(trace.records, timeline.thresholds().temporal_gap, news.restarts);
      options.on_node(trace);
    });
  });
  return news.doubt;
}

void require_one_clock(Context& context, const io::Timeline& timeline,
                       const nodes::LogMatcher& matcher) {
  // Logs of one format are all read in one zone.
  if (timeline.manifest().profiles().size() < 2) return;
  nodes::LogMatcher all;
  for (const nodes::MatchedHour& hour : dist::flattened(context.comm.gather(matcher.hours())))
    all.add(hour);
  const std::vector<nodes::MatchedHour> hours = all.hours();
  std::string fault;
  if (const auto shift = nodes::find_log_shift(hours))
    fault = describe_log_shift(timeline, hours, *shift);
  context.comm.broadcast(fault);
  if (!fault.empty()) throw InputError(fault);
}

void find_duplicates(Context& context, const io::StorePaths& paths, io::Manifest& manifest) {
  mpi::Communicator& comm = context.comm;
  manifest.duplicates.clear();
  if (manifest.scheduler_failures() == 0) return;
  const io::Timeline timeline(io::broadcast_manifest(comm, manifest), paths.store);
  const Micros gap = manifest.thresholds.incident_gap;
  std::vector<io::DuplicateRecord> duplicates;
  std::vector<Incident> bursts;
  nodes::LogMatcher matcher;
  const auto on_node = [&](const NodeTrace& trace) {
    matcher.add(trace.records);
    std::vector<Incident> of_node;
    for (const nodes::Downtime& downtime : trace.downtimes) {
      for (std::size_t i = downtime.begin; i < downtime.end; ++i) {
        const NodeEntry& entry = *trace.entries[i];
        if (nodes::is_duplicate(trace.records[i], downtime)) {
          duplicates.push_back({entry.time, entry.tag});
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
  manifest.duplicates = dist::flattened(comm.gather(duplicates));
  std::ranges::sort(manifest.duplicates);
  manifest.duplicates.erase(std::unique(manifest.duplicates.begin(), manifest.duplicates.end()),
                            manifest.duplicates.end());
}

}  // namespace rasmine::stages
