#include "stages/ingest/compress.hpp"

#include <algorithm>
#include <optional>

#include "kernels/runs/periods.hpp"
#include "kernels/runs/piece_order.hpp"
#include "mpi/dataflow.hpp"
#include "stages/ingest/slices.hpp"
#include "stages/ingest/stitcher.hpp"

namespace rasmine::stages {
namespace {

// The times at which a piece's role can differ from what the timeline says.
std::vector<Period> changed_periods(mpi::Communicator& comm, const io::StorePaths& paths,
                                    const io::Manifest& manifest, const Block& new_pieces) {
  if (manifest.blocks.empty()) return {{INT64_MIN, INT64_MAX}};
  std::vector<Incident> mine;
  for (const Piece& piece : new_pieces.pieces) {
    extend_bursts(mine, {piece.first, piece.last()}, kLongestSilence);
  }
  io::SegmentReader segments(paths);
  const mpi::Share share = dist::share_of(comm, manifest.spilled_blocks.size());
  for (std::uint64_t i = share.begin; i < share.end; ++i) {
    std::ranges::copy(segments.read_activity(manifest.spilled_blocks[i]), std::back_inserter(mine));
  }

  const Micros influence = manifest.thresholds.temporal_gap + manifest.thresholds.spatial_gap;
  std::vector<Period> periods;
  for (const auto& of_rank : comm.all_gather(join_bursts(mine, kLongestSilence))) {
    for (const Incident& burst : of_rank) periods.push_back({burst.first, burst.last + influence});
  }
  for (const io::Withdrawal& withdrawal : manifest.withdrawals) {
    periods.push_back({withdrawal.record.time, withdrawal.record.time + influence});
  }
  return join_periods(std::move(periods));
}

// Takes from the timeline the blocks that change, and those that the roles in them depend on.
std::vector<BlockEntry> take_affected_blocks(io::Manifest& manifest,
                                             const std::vector<Period>& changed) {
  const Thresholds& thresholds = manifest.thresholds;
  const Micros influence =
      std::max(kLongestPiece + thresholds.temporal_gap, thresholds.spatial_gap);
  std::vector<BlockEntry> affected;
  const std::vector<BlockEntry> blocks = std::exchange(manifest.blocks, {});
  for (auto first = blocks.begin(); first != blocks.end();) {
    // Blocks that share a start time go together, or the order within that time would be lost.
    auto last = first;
    while (last + 1 != blocks.end() && last[1].starts.first == last->starts.last) ++last;
    const bool is_affected =
        overlaps(changed, {first->starts.first, last->starts.last + influence});
    std::vector<BlockEntry>& target = is_affected ? affected : manifest.blocks;
    target.insert(target.end(), first, last + 1);
    first = last + 1;
  }
  return affected;
}

}  // namespace

void compress(Context& context, const io::StorePaths& paths, io::Manifest& manifest,
              BlockBuilder new_pieces) {
  mpi::Communicator& comm = context.comm;
  Progress progress(context, "compressing");
  std::optional<StageTimer> timer(std::in_place, context, "compress");
  sort_by_time(new_pieces.block.pieces);
  const std::vector<Period> changed = changed_periods(comm, paths, manifest, new_pieces.block);
  std::vector<BlockEntry> on_disk = take_affected_blocks(manifest, changed);
  std::ranges::copy(std::exchange(manifest.spilled_blocks, {}), std::back_inserter(on_disk));
  std::vector<Micros> barriers;
  for (const BlockEntry& kept : manifest.blocks) barriers.push_back(kept.starts.first);

  SliceDealer dealer(context, paths, std::move(new_pieces), std::move(on_disk),
                     manifest.withdrawals);
  Stitcher runs(comm, Step::kTemporal);
  Stitcher events(comm, Step::kSpatial);
  for (std::size_t round = 0; round < dealer.rounds(); ++round) {
    timer.emplace(context, "compress");
    Block slice = dealer.deal(round);
    timer->add_work(slice.pieces.size());
    sort_canonically(slice);
    SliceSweep sweep(slice, manifest.thresholds, changed);
    runs.compress(sweep, slice);
    events.compress(sweep, slice);

    timer.emplace(context, "write");
    timer->add_work(slice.pieces.size());
    BlockLimits limits = block_limits_for(context.memory_bytes);
    // Later stages read whole blocks, and their shares seldom begin where ingest's did.
    limits.pieces =
        std::min(limits.pieces, std::max<std::size_t>(slice.pieces.size() / 6 + 1, 1 << 14));
    BlockBatch batch = cut_into_blocks(std::move(slice), manifest.thresholds, limits, barriers);
    std::ranges::copy(io::write_segment(comm, paths, manifest.next_file++, std::move(batch)),
                      std::back_inserter(manifest.blocks));
    progress.update(round + 1, dealer.rounds());
  }
  std::ranges::stable_sort(manifest.blocks, {},
                           [](const BlockEntry& block) { return block.starts.first; });
  manifest.withdrawals.clear();
}

}  // namespace rasmine::stages
