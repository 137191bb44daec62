#include "stages/nodes/node_entries.hpp"

#include <tuple>

#include "kernels/base/hash.hpp"
#include "kernels/base/text.hpp"
#include "mpi/dataflow.hpp"
#include "stages/nodes/state_entries.hpp"

namespace rasmine::stages {
namespace {

struct KnownLocation {
  bool is_known = false;
  std::string_view node;
  std::uint64_t node_hash = 0;
  std::uint64_t location_hash = 0;
  Micros last_fatal = kLongAgo;
  // The time of the last fatal piece that could start an outage.
  Micros last_opening = kLongAgo;
};

void collect_block(const io::Timeline& timeline, const LocationHierarchy& hierarchy,
                   std::size_t index, bool with_messages,
                   const std::function<void(NodeEntry&&)>& take) {
  const Block block =
      timeline.read_block(index, with_messages ? io::BlockText::kAll : io::BlockText::kLocations);
  const bool any_may_open = timeline.manifest().state_records() > 0;
  std::vector<KnownLocation> known(block.locations.size());
  for (const Piece& piece : block.pieces) {
    if (!timeline.types()[piece.type].fatal || !timeline.period().contains(piece.first)) continue;
    KnownLocation& place = known[piece.location];
    if (!place.is_known) {
      const std::string_view location = block.locations[piece.location];
      const std::string_view node = hierarchy.node_of(location);
      place = {true, node, stable_hash(node), stable_hash(location)};
    }
    NodeEntry entry{.node_hash = place.node_hash,
                    .time = piece.first,
                    .tag = io::notice_tag(place.location_hash, piece.type),
                    .type = piece.type,
                    .span = piece.span,
                    .records = piece.records,
                    .change = nodes::Change::kFault,
                    .fatal = true,
                    .node = std::string(place.node)};
    if (any_may_open || piece.first > place.last_fatal + nodes::kOutageGap) {
      place.last_opening = piece.first;
    }
    place.last_fatal = piece.first;
    if (with_messages && place.last_opening == piece.first) {
      entry.message = abbreviated(block.messages[piece.message], kLongestOutageMessage);
    }
    // A piece of format 1 tells only its first and last record.
    if (piece.span > 0) {
      NodeEntry last = entry;
      last.time = piece.last();
      last.span = last.records = 0;
      take(std::move(last));
    }
    take(std::move(entry));
  }
}

}  // namespace

std::vector<const NodeEntry*> each_record_once(std::span<const NodeEntry> entries,
                                               std::vector<std::uint32_t>& records) {
  std::vector<const NodeEntry*> kept;
  absl::flat_hash_map<std::uint64_t, std::uint32_t> records_of_state;
  records.clear();
  for (std::size_t begin = 0, end = 0; begin < entries.size(); begin = end) {
    records_of_state.clear();
    for (; end < entries.size() && entries[end].time == entries[begin].time; ++end) {
      if (entries[end].is_state) records_of_state[entries[end].tag] = 0;
    }
    const std::size_t first_kept = kept.size();
    for (const NodeEntry& entry : entries.subspan(begin, end - begin)) {
      const auto state = records_of_state.find(entry.tag);
      if (entry.is_state || state == records_of_state.end()) {
        kept.push_back(&entry);
      } else {
        state->second += entry.records;
      }
    }
    const std::span<const NodeEntry*> instant = std::span(kept).subspan(first_kept);
    if (!records_of_state.empty()) {
      // A row with an end comes after the same row without one, which it supersedes.
      std::ranges::stable_sort(instant, {}, [](const NodeEntry* entry) {
        return std::pair(entry->change, entry->is_row && entry->end != kNever);
      });
    }
    for (const NodeEntry* entry : instant) {
      records.push_back(entry->is_state ? std::exchange(records_of_state[entry->tag], 0)
                                        : entry->records);
    }
  }
  return kept;
}

MachineNews collect_entries(Context& context, const io::Timeline& timeline, ReasonRules& rules,
                            bool in_full, const std::function<void(NodeEntry&&)>& take) {
  const mpi::Communicator& comm = context.comm;
  const io::Manifest& manifest = timeline.manifest();
  const LocationHierarchy& hierarchy = timeline.hierarchy();
  std::vector<std::size_t> fatal_blocks;
  for (std::size_t i = 0; i < manifest.blocks.size(); ++i) {
    if (manifest.blocks[i].incidents.count > 0) fatal_blocks.push_back(i);
  }
  const mpi::Share share = dist::share_of(comm, fatal_blocks.size());
  for (std::uint64_t i = share.begin; i < share.end; ++i) {
    collect_block(timeline, hierarchy, fatal_blocks[i], in_full, take);
  }
  return collect_state_entries(context, timeline, rules, in_full, take);
}

}  // namespace rasmine::stages
