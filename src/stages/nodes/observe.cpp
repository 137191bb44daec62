#include "stages/nodes/observe.hpp"

#include "io/store/range_files.hpp"
#include "kernels/predict/periods.hpp"
#include "mpi/dataflow.hpp"

namespace rasmine::stages {
namespace {

// Whether more than `most` records lie before `time`. It reads little more than that many.
bool has_more_before(const io::Timeline& timeline, Micros time, std::uint64_t most) {
  std::uint64_t records = 0;
  for (std::size_t index = 0; index < timeline.blocks().size() && records <= most; ++index) {
    if (timeline.blocks()[index].starts.first >= time) break;
    for (const Piece& piece : timeline.read_block(index, io::BlockText::kNone).pieces) {
      if (piece.first < time && piece.first >= timeline.period().first) records += piece.records;
    }
  }
  return records > most;
}

}  // namespace

nodes::Observation observe(Context& context, const io::Timeline& timeline) {
  mpi::Communicator& comm = context.comm;
  const io::Manifest& manifest = timeline.manifest();
  Period period = timeline.period();
  std::vector<Period> asked;
  std::vector<Period> rows;
  const auto take = [&](const StateRecord& state) {
    if (state.signal == Signal::kObserved && state.end != kNever) {
      return asked.push_back({state.time, state.end});
    }
    if (!timeline.period().contains(state.time)) return;
    rows.push_back({state.time, state.end});
    // A reservation's end may lie in the future.
    if (!is_outlandish(state.end) && state.signal != Signal::kReserved &&
        state.signal != Signal::kMaintenance) {
      period.last = std::max(period.last, state.end);
    }
  };
  io::for_each_state(timeline.paths(), manifest, dist::share_of(comm, manifest.state_records()),
                     take);
  period.last = comm.max(period.last);
  asked = join_periods(dist::concatenate(comm, std::move(asked)));
  if (asked.empty()) return {period, timeline.holes()};

  // Slurm also gives the events that were under way when the period began, and no others of then.
  const Micros from = asked.front().first;
  const std::uint64_t under_way = comm.sum(std::ranges::count_if(
      rows, [&](Period row) { return row.first < from && row.last >= from; }));
  const bool begins_earlier =
      comm.any(comm.is_root() && has_more_before(timeline, from, under_way));
  return {{begins_earlier ? period.first : from, std::max(period.last, asked.back().last)},
          predict::subtract(timeline.holes(), asked)};
}

}  // namespace rasmine::stages
