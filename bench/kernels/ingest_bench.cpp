#include <benchmark/benchmark.h>

#include <algorithm>

#include "kernels/base/random.hpp"
#include "kernels/runs/block_batch.hpp"
#include "kernels/runs/sweep.hpp"
#include "mpi/sorter.hpp"
#include "stages/ingest/ingest.hpp"
#include "stages/ingest/range_partitioner.hpp"
#include "support/bgl_lines.hpp"
#include "support/scratch_folder.hpp"

namespace rasmine {
namespace {

constexpr std::uint32_t kLines = 500'000;
constexpr std::uint32_t kLocations = 1 << 15;
constexpr std::uint32_t kMessages = 1 << 13;

std::string location_name(std::uint32_t id) {
  return fmt::format("R{:02}-M{}-N{:X}-C:J{:02}-U01", id >> 9, id >> 8 & 1, id >> 4 & 15, id & 15);
}

// Simulated, and hard in the way that real Blue Gene/L logs are: most lines survive as events.
Block sorted_pieces() {
  Block block;
  block.types.push_back("coreDump\tapplication\t");
  block.jobs.push_back("");
  for (std::uint32_t i = 0; i < kLocations; ++i) block.locations.push_back(location_name(i));
  for (std::uint32_t i = 0; i < kMessages; ++i) {
    block.messages.push_back(fmt::format("generating core.{}", i));
  }
  Random random(1);
  Piece piece;
  piece.first = 1'117'838'570 * kSecond;
  for (std::uint32_t i = 0; i < kLines; ++i) {
    piece.first += static_cast<Micros>(random.below(300'000));
    piece.location = random.below(kLocations);
    piece.message = random.below(kMessages);
    block.pieces.push_back(piece);
  }
  return block;
}

// From the text file to the synced store.
void ingest_bgl_on_one_rank(benchmark::State& state) {
  const Block block = sorted_pieces();
  std::string text;
  for (const Piece& piece : block.pieces) {
    text += testing::bgl_line(piece.first, block.locations[piece.location], "INFO",
                              block.messages[piece.message]);
  }
  const testing::ScratchFolder folder;
  stages::IngestOptions options;
  options.logs = {folder.write("log", text)};
  options.store = folder.path("store");
  options.force = true;
  mpi::Communicator alone;
  stages::Context context{alone};
  for (auto _ : state) stages::ingest(context, options);
  state.SetBytesProcessed(state.iterations() * text.size());
}
BENCHMARK(ingest_bgl_on_one_rank)->UseRealTime()->Unit(benchmark::kMillisecond);

template <class Work>
void time_on_copies(benchmark::State& state, const Block& block, const Work& work) {
  for (auto _ : state) {
    state.PauseTiming();
    Block copy = block;
    state.ResumeTiming();
    work(copy);
  }
  state.SetItemsProcessed(state.iterations() * block.pieces.size());
}

void sort_shuffled_pieces(benchmark::State& state) {
  Block block = sorted_pieces();
  Random random(2);
  for (Piece& piece : block.pieces) std::swap(piece, block.pieces[random.below(kLines)]);
  time_on_copies(state, block, sort_canonically);
}
BENCHMARK(sort_shuffled_pieces)->Unit(benchmark::kMillisecond);

// Two logs of the same days, one after the other, as a rank's scan leaves them.
BlockBuilder scanned_logs() {
  Block block = sorted_pieces();
  std::stable_partition(block.pieces.begin(), block.pieces.end(),
                        [](const Piece& piece) { return piece.location % 16; });
  BlockBuilder scanned;
  PieceCopier(block).copy(block.pieces, scanned);
  return scanned;
}

// These two show why ingest has a partitioner of its own. Each gives a sorted slice, and counts the
// bytes that a piece takes in memory, and so on its way to another rank or to the disk.
void slice_with_range_partitioner(benchmark::State& state) {
  mpi::Communicator alone;
  dist::Runtime runtime(alone);
  const BlockBuilder scanned = scanned_logs();
  for (auto _ : state) {
    BlockBuilder own = scanned;
    sort_by_time(own.block.pieces);
    Block slice = stages::RangePartitioner(runtime, {}, std::move(own), {}, {}).take(0);
    sort_canonically(slice);
  }
  state.SetItemsProcessed(state.iterations() * kLines);
  state.counters["bytes_per_piece"] = static_cast<double>(memory_bytes(scanned.block)) / kLines;
}
BENCHMARK(slice_with_range_partitioner)->Unit(benchmark::kMillisecond);

// A row of the sorter must stand alone, since ids mean nothing on another rank.
struct PieceRow {
  Micros first = 0;
  std::uint32_t span = 0;
  std::uint32_t records = 0;
  std::string type, location, job, message;
  RASMINE_FIELDS(first, span, records, type, location, job, message)
};

void slice_with_sorter(benchmark::State& state) {
  mpi::Communicator alone;
  dist::Runtime runtime(alone);
  const Block scanned = scanned_logs().block;
  std::uint64_t bytes = 0;
  for (auto _ : state) {
    dist::Sorter<PieceRow, &PieceRow::first> by_time(runtime);
    bytes = 0;
    for (const Piece& piece : scanned.pieces) {
      PieceRow row{piece.first,
                   piece.span,
                   piece.records,
                   std::string(scanned.types[piece.type]),
                   std::string(scanned.locations[piece.location]),
                   std::string(scanned.jobs[piece.job]),
                   std::string(scanned.messages[piece.message])};
      bytes += dist::bytes_of(row);
      by_time.add(std::move(row));
    }
    by_time.for_each_part([](const std::vector<PieceRow>& rows) {
      BlockBuilder slice;
      auto& [types, locations, jobs, messages] = slice.indexes;
      Block& block = slice.block;
      for (const PieceRow& row : rows) {
        block.pieces.push_back(Piece{.first = row.first,
                                     .span = row.span,
                                     .records = row.records,
                                     .type = types.intern(row.type, block.types),
                                     .location = locations.intern(row.location, block.locations),
                                     .job = jobs.intern(row.job, block.jobs),
                                     .message = messages.intern(row.message, block.messages)});
      }
      sort_canonically(block);
    });
  }
  state.SetItemsProcessed(state.iterations() * kLines);
  state.counters["bytes_per_piece"] = static_cast<double>(bytes) / kLines;
}
BENCHMARK(slice_with_sorter)->Unit(benchmark::kMillisecond);

void sweep_and_cut_pieces(benchmark::State& state) {
  const Period always[] = {{INT64_MIN, INT64_MAX}};
  time_on_copies(state, sorted_pieces(), [&](Block& block) {
    SliceSweep sweep(block, Thresholds(), always);
    sweep.sweep(Step::kTemporal);
    sweep.sweep(Step::kSpatial);
    benchmark::DoNotOptimize(cut_into_blocks(std::move(block), Thresholds(), BlockLimits(), {}));
  });
}
BENCHMARK(sweep_and_cut_pieces)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rasmine
