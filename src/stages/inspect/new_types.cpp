#include "stages/inspect/new_types.hpp"

#include <algorithm>
#include <set>

#include "mpi/dataflow.hpp"
#include "stages/inspect/ordered_rows.hpp"
#include "stages/inspect/search.hpp"

namespace rasmine::stages {
namespace {

constexpr std::uint32_t kInNoBlock = UINT32_MAX;

// Collective. For each type the first block that has it, from the blocks' tables of types alone.
std::vector<std::uint32_t> find_first_blocks(Context& context, const io::Timeline& timeline) {
  mpi::Communicator& comm = context.comm;
  io::SegmentReader segments(timeline.paths());
  std::vector<std::uint32_t> first_blocks(timeline.types().size(), kInNoBlock);
  const mpi::Share share = dist::share_of(comm, timeline.blocks().size());
  for (auto block = static_cast<std::uint32_t>(share.begin); block < share.end; ++block) {
    const StringTable keys = segments.read_types(timeline.manifest().blocks[block]);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      std::uint32_t& first = first_blocks[timeline.index_of(keys[i])];
      first = std::min(first, block);
    }
  }
  comm.gather_in_turns(std::vector(first_blocks), most_row_bytes(context), [&](const auto& more) {
    for (std::size_t i = 0; i < more.size(); ++i) {
      first_blocks[i] = std::min(first_blocks[i], more[i]);
    }
  });
  comm.broadcast(first_blocks);
  return first_blocks;
}

// The first pieces of some types, and the making of their rows.
struct NewTypeRows {
  const io::Timeline& timeline;
  const Block& block;
  std::size_t written = 0;

  bool finished() const { return written == block.pieces.size(); }

  void write_next(io::CsvWriter& csv) {
    const Piece& piece = block.pieces[written++];
    const EventType& type = timeline.types()[piece.type];
    const TypeCounts& counts = timeline.type_counts()[piece.type];
    csv.text(format_time(piece.first)).text(block.locations[piece.location]);
    csv.text(type.name).text(type.category).integer(type.fatal ? 1 : 0);
    for (const std::uint64_t count : {counts.records, counts.runs, counts.events}) {
      csv.integer(static_cast<std::int64_t>(count));
    }
    csv.text(block.messages[piece.message]).end_row();
  }
};

}  // namespace

void find_new_types(Context& context, const io::Timeline& timeline, const RunQuery& query,
                    const std::function<void(const Block&)>& take) {
  mpi::Communicator& comm = context.comm;
  RunFilter filter(query, timeline.hierarchy());
  std::vector<std::uint32_t> first_blocks = find_first_blocks(context, timeline);
  std::set<std::uint32_t> needed;
  for (std::size_t type = 0; type < first_blocks.size(); ++type) {
    if (first_blocks[type] == kInNoBlock || !filter.wants_type(timeline.types()[type])) continue;
    const Period starts = timeline.blocks()[first_blocks[type]].starts;
    if (starts.last < filter.starts().first || starts.first > filter.starts().last) continue;
    needed.insert(first_blocks[type]);
  }
  const std::vector<std::uint32_t> blocks(needed.begin(), needed.end());
  for (std::size_t first = 0; first < std::max<std::size_t>(blocks.size(), 1);
       first += comm.size()) {
    Block block;
    if (const std::size_t own = first + comm.rank(); own < blocks.size()) {
      block = timeline.read_block(blocks[own], io::BlockText::kAll);
      for (const Piece& piece : std::exchange(block.pieces, {})) {
        if (first_blocks[piece.type] != blocks[own]) continue;
        first_blocks[piece.type] = kInNoBlock;
        if (filter.wants_type(timeline.types()[piece.type]) && filter.wants_start(piece.first) &&
            filter.wants_location(block.locations[piece.location]) &&
            filter.wants_message(block.messages[piece.message])) {
          block.pieces.push_back(piece);
        }
      }
    }
    take(block);
  }
}

void search_new_types(Context& context, const std::filesystem::path& store, const RunQuery& query,
                      io::CsvWriter& csv) {
  StageTimer timer(context, "search");
  const io::Timeline timeline(context.comm, store);
  bool owes_header = context.comm.is_root();
  find_new_types(context, timeline, query, [&](const Block& block) {
    if (std::exchange(owes_header, false)) {
      csv.header({"time", "location", "type", "category", "fatal", "records", "runs", "events",
                  "message"});
    }
    NewTypeRows rows{timeline, block};
    timer.add_work(write_rows_in_rank_order(context.comm, rows, most_row_bytes(context), csv));
  });
}

}  // namespace rasmine::stages
