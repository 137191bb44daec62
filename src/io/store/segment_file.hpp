#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <optional>
#include <vector>

#include "io/hdf5/table.hpp"
#include "io/store/manifest.hpp"
#include "mpi/communicator.hpp"

namespace rasmine::io {

enum class BlockText { kNone, kLocations, kAll };

// The layout of incidents and of periods of activity.
struct BurstColumns {
  void operator()(auto& burst, const auto& column) const {
    column("first", burst.first);
    column("last", burst.last);
    column("records", burst.records);
  }
};

// Collective. Writes every rank's blocks as one file, and returns all their entries in rank order.
std::vector<BlockEntry> write_segment(mpi::Communicator& comm, const StorePaths& paths,
                                      std::uint64_t number, BlockBatch batch);

// Reads blocks on one rank. It keeps the last file open.
class SegmentReader {
 public:
  explicit SegmentReader(StorePaths paths) : paths_(std::move(paths)) {}

  const StorePaths& paths() const { return paths_; }

  // Block::types is always filled.
  Block read_block(const BlockEntry& entry, BlockText text);
  StringTable read_types(const BlockEntry& entry) { return read_texts(entry, 0); }
  StringTable read_locations(const BlockEntry& entry) { return read_texts(entry, 1); }
  std::vector<TypeCounts> read_type_counts(const BlockEntry& entry);
  std::vector<Incident> read_incidents(const BlockEntry& entry) {
    return read_bursts(entry, "incidents/", entry.incidents);
  }
  std::vector<Incident> read_activity(const BlockEntry& entry) {
    return read_bursts(entry, "activity/", entry.activity);
  }

 private:
  const ColumnReader& file(const BlockEntry& entry);
  StringTable read_texts(const BlockEntry& entry, std::size_t field);
  std::vector<Incident> read_bursts(const BlockEntry& entry, const char* table, RowRange rows);

  StorePaths paths_;
  std::uint64_t open_number_ = 0;
  std::optional<ColumnReader> open_file_;
};

// Visits the blocks' tables of locations. Neighbours that share one give it once.
void for_each_location_table(SegmentReader& segments, std::span<const BlockEntry> blocks,
                             absl::FunctionRef<void(const StringTable&)> visit);

// The blocks' locations that could be hosts' names. Once they are more than kMostListedHosts, only
// those with a domain are added.
absl::flat_hash_set<std::string> read_hosts(SegmentReader& segments,
                                            std::span<const BlockEntry> blocks);

}  // namespace rasmine::io
