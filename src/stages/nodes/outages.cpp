#include "stages/nodes/outages.hpp"

#include <fmt/core.h>

#include "io/jobs/job_store.hpp"
#include "io/results/result_file.hpp"
#include "kernels/base/text.hpp"
#include "kernels/nodes/mass_failures.hpp"
#include "kernels/runs/periods.hpp"
#include "stages/nodes/node_tracer.hpp"
#include "stages/nodes/seen_names.hpp"
#include "stages/predict/exchange.hpp"
#include "stages/spilling_sorter.hpp"

namespace rasmine::stages {
namespace {

using nodes::DowntimeKind;
using nodes::Outage;
using nodes::Spell;

constexpr io::ResultKind kOutagesResult{"outages", "outages", 1};

struct OutageFileOptions {
  bool with_spells = false;
  RASMINE_FIELDS(with_spells)
};

template <class Row, Micros Row::*Time>
struct ByTimeAndNode {
  using Item = Row;
  struct Key {
    Micros time = 0;
    std::string node;
    RASMINE_FIELDS(time, node)
  };

  static Key key_of(const Row& row) { return {row.*Time, row.node}; }
  static bool is_before(const Row& row, const Key& key) {
    return std::tie(row.*Time, row.node) < std::tie(key.time, key.node);
  }
  static bool is_before(const Key& first, const Key& second) {
    return std::tie(first.time, first.node) < std::tie(second.time, second.node);
  }
  static std::uint64_t memory_of(const Row& row) {
    std::uint64_t bytes = sizeof row + row.node.size();
    if constexpr (std::is_same_v<Row, Outage>) bytes += row.type.size() + row.message.size();
    return bytes;
  }
  // One node's rows are made in order on one rank, so a stable sort keeps their ties in order.
  static void sort_and_merge(std::vector<Row>& rows) {
    std::ranges::stable_sort(rows, [](const Row& a, const Row& b) {
      return std::tie(a.*Time, a.node) < std::tie(b.*Time, b.node);
    });
  }
};

void note_service(const NodeTrace& trace, const nodes::Downtime& downtime, Outage& outage) {
  bool is_end_told = false;
  for (std::size_t i = downtime.begin; i < downtime.end; ++i) {
    const nodes::NodeRecord& record = trace.records[i];
    // A drained node still runs its jobs.
    const bool is_drain = downtime.is_planned && record.signal == Signal::kDrain;
    if (!is_drain && (record.end != kNever || nodes::takes_out_of_service(record))) {
      outage.withdrawn = std::min(outage.withdrawn, record.time);
    }
    if (record.signal == Signal::kBoot && record.time < outage.end && outage.end != kNever) {
      outage.booted = std::min(outage.booted, record.time);
    }
    is_end_told =
        is_end_told || (record.signal == Signal::kReturn ? record.time : record.end) == outage.end;
  }
  if (!is_end_told) outage.booted = outage.end;
}

Outage describe(const io::Timeline& timeline, const NodeTrace& trace,
                const nodes::Downtime& downtime) {
  const NodeEntry& cause = *trace.entries[downtime.cause];
  const EventType& type = timeline.types()[cause.type];
  Outage outage{cause.time, downtime.over, cause.time,   cause.node,
                type.name,  type.category, cause.message};
  for (std::size_t i = downtime.begin; i < downtime.end; ++i) {
    if (trace.records[i].fatal) outage.last_record = std::max(cause.time, trace.records[i].time);
  }
  if (overlaps(timeline.excluded(), {cause.time, cause.time}))
    outage.kind = DowntimeKind::kExcluded;
  if (downtime.is_planned) outage.kind = DowntimeKind::kPlanned;
  outage.awaits_return = downtime.awaits_return;
  note_service(trace, downtime, outage);
  return outage;
}

std::vector<Spell> spells_of(const NodeTrace& trace, const nodes::Downtime& downtime,
                             const Outage& outage) {
  std::vector<Spell> spells;
  for (std::size_t i = downtime.begin; i < downtime.end; ++i) {
    const NodeEntry& entry = *trace.entries[i];
    if (!entry.fatal && !(downtime.is_planned && entry.signal == Signal::kPlanned)) continue;
    const Micros last = entry.time + entry.span;
    if (!spells.empty() && entry.killed_job.empty() && spells.back().killed_job.empty() &&
        entry.time <= spells.back().last + nodes::kVictimAfter &&
        last <= spells.back().first + nodes::kLongestSpell) {
      spells.back().last = std::max(spells.back().last, last);
    } else {
      spells.push_back({entry.time, last, outage.node, outage.start, outage.category, outage.kind,
                        entry.killed_job});
    }
  }
  return spells;
}

template <class Order>
void write_sorted(mpi::Communicator& comm, SpillingSorter<Order>& sorter, io::ColumnWriter& file,
                  const std::string& name, const auto& complete) {
  sorter.deal();
  io::RowTableWriter<typename Order::Item> table(comm, file, name);
  for (std::size_t round = 0; round < sorter.rounds(); ++round) {
    std::vector<typename Order::Item> rows = sorter.take_slab(round);
    std::ranges::for_each(rows, complete);
    table.write_part(std::move(rows), round + 1 == sorter.rounds());
  }
}

void write_outages(Context& context, const io::Timeline& timeline, const io::ResultFile& result,
                   OutageFileOptions options) {
  mpi::Communicator& comm = context.comm;
  StageTimer timer(context, "outages");
  const std::filesystem::path& store = timeline.paths().store;
  const std::uint64_t budget = context.memory_bytes / 8;
  SpillingSorter<ByTimeAndNode<Outage, &Outage::start>> outages(comm, store, budget, "outages");
  SpillingSorter<ByTimeAndNode<Spell, &Spell::first>> spells(comm, store, budget, "spells");
  std::vector<nodes::OutageBurst> bursts;
  const auto on_node = [&](const NodeTrace& trace) {
    timer.add_work(trace.records.size());
    for (const nodes::Downtime& downtime : trace.downtimes) {
      Outage outage = describe(timeline, trace, downtime);
      if (outage.is_failure()) {
        bursts.push_back({{outage.start, outage.start}, trace.entries[0]->node_hash});
      }
      if (options.with_spells) {
        for (Spell& spell : spells_of(trace, downtime, outage)) spells.add(std::move(spell));
      }
      outages.add(std::move(outage));
    }
  };
  trace_nodes(context, timeline, {timeline.period(), true, on_node});
  std::vector<Period> mass_failures =
      nodes::find_mass_failures(flattened(comm.gather(nodes::condense_bursts(std::move(bursts)))));
  comm.broadcast(mass_failures);

  const auto file = result.begin(comm, io::to_json(options));
  write_sorted(comm, outages, *file, "outages", [&](Outage& outage) {
    if (outage.is_failure())
      outage.mass_failure = nodes::mass_failure_at(mass_failures, outage.start);
  });
  write_sorted(comm, spells, *file, "spells", [](const Spell&) {});
  std::vector<SeenNode> seen;
  for (std::string& node : find_seen_nodes(context, timeline)) seen.push_back({std::move(node)});
  io::RowTableWriter<SeenNode>(comm, *file, "seen_nodes").write_part(std::move(seen), true);
  io::ResultFile::commit(*file, options);
}

void require_states(const io::Timeline& timeline) {
  const std::vector<std::string> lacking = timeline.logs_without_states();
  if (lacking.empty()) return;
  throw TooLittleData(fmt::format(
      "outages need the ends, boots and returns to service that an earlier release did not keep "
      "when it read {}{}. Ingest all logs again with 'rasmine ingest LOG... --store {} --force'",
      lacking[0], lacking.size() > 1 ? " and " + counted(lacking.size() - 1, "other log") : "",
      timeline.paths().store.string()));
}

OutageFileOptions outage_file_options(mpi::Communicator& comm, const std::filesystem::path& store) {
  return {comm.any(comm.is_root() && io::has_job_store(store))};
}

}  // namespace

bool has_outage_tables(Context& context, const io::Timeline& timeline) {
  const std::filesystem::path& store = timeline.paths().store;
  return io::ResultFile(store, kOutagesResult, timeline.fingerprint())
      .is_current(context.comm, io::to_json(outage_file_options(context.comm, store)));
}

OutageTables find_outage_tables(Context& context, const io::Timeline& timeline) {
  mpi::Communicator& comm = context.comm;
  const std::filesystem::path& store = timeline.paths().store;
  const io::ResultFile result(store, kOutagesResult, timeline.fingerprint());
  const OutageFileOptions options = outage_file_options(comm, store);
  if (!result.is_current(comm, io::to_json(options))) {
    require_states(timeline);
    write_outages(context, timeline, result, options);
  }
  const std::shared_ptr<const io::ColumnReader> file(new io::ColumnReader(result.open()));
  return {{file, "outages"}, {file, "spells"}, {file, "seen_nodes"}};
}

}  // namespace rasmine::stages
