#include "stages/nodes/node_tracer.hpp"

#include "kernels/nodes/node_questions.hpp"
#include "mpi/dataflow.hpp"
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

}  // namespace rasmine::stages
