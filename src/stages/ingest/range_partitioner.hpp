#pragma once

#include <span>
#include <vector>

#include "io/store/manifest.hpp"
#include "io/store/segment_file.hpp"
#include "kernels/runs/block_builder.hpp"
#include "mpi/runtime.hpp"

namespace rasmine::stages {

// What ingest may hold of pieces. No other operator holds rows meanwhile, but compression has them
// twice while they travel between ranks.
inline std::uint64_t piece_bytes(const dist::Runtime& runtime) {
  return 3 * runtime.batch_bytes();
}

// Hands out all pieces in rounds, as one slice of time a rank: rank 0 gets the earliest. The edges
// come from sampled times, so that slices are equal in size and fit in memory, even in a storm.
// Every call is collective.
//
// dist::Sorter would need each piece to carry its own text, where these share tables of it, and
// would spill a second time what the checkpoints hold. bench/kernels/ingest_bench.cpp has both.
class RangePartitioner {
 public:
  // `in_memory` is this rank's own, sorted by time. `on_disk` is the same on all ranks.
  RangePartitioner(dist::Runtime& runtime, const io::StorePaths& paths, BlockBuilder in_memory,
                   std::vector<BlockEntry> on_disk, std::span<const io::Withdrawal> withdrawals);

  std::size_t rounds() const { return (edges_.size() - 1) / comm_.size(); }
  // This rank's slice, in no particular order.
  Block take(std::size_t round);

 private:
  std::vector<const BlockEntry*> blocks_to_read(Period starts) const;
  Block read_block(const BlockEntry& entry);

  mpi::Communicator& comm_;
  io::SegmentReader segments_;
  BlockBuilder in_memory_;
  std::vector<BlockEntry> on_disk_;
  std::span<const io::Withdrawal> withdrawals_;
  // Room to reserve for a slice that is read from disk.
  std::size_t slice_pieces_ = 0;
  // Slice i holds the starts in [edges_[i], edges_[i + 1]).
  std::vector<Micros> edges_;
};

}  // namespace rasmine::stages
