#pragma once

#include <ctime>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "io/text/record_source.hpp"
#include "mpi/partition.hpp"
#include "stages/context.hpp"
#include "stages/ingest/chunk_scanner.hpp"
#include "stages/ingest/inputs.hpp"

namespace rasmine::stages {

// Reads the files that only one rank can read, because they are packed or sequential. Ranks with
// no such file left parse chunks for the others, while those inflate the next ones.
class StreamDealer {
 public:
  StreamDealer(Context& context, io::LogFormats& formats, const std::vector<const Input*>& streams,
               io::Manifest& manifest, ChunkScanner& scanner);

  enum class Step { kRead, kNeedsCheckpoint, kFinished };

  // Collective. Reads and scans some tens of MB more on each reader, unless it says why not.
  Step step();
  // Collective. Scans the chunks still under way, and tells every rank's manifest how far each
  // source has been read.
  void settle();

 private:
  struct RankState {
    bool is_reading = false;
    bool needs_checkpoint = false;
    std::clock_t helping_ticks = 0;
  };

  struct Task {
    const Input* input;
    std::deque<mpi::Share> unread;
  };

  // The file that is being read.
  struct Stream {
    Stream(const Input& input, const std::shared_ptr<io::LogParser>& parser);
    io::TextInput text;
    io::RecordSource records;
    io::ContentPrinter printer;
  };

  std::optional<io::Chunk> next_chunk();
  void fill_messages();
  void scan_own(std::optional<std::clock_t> until);
  void scan_received();
  void note_print();
  std::vector<int> pick_helpers(const std::vector<RankState>& states);

  Context& context_;
  io::LogFormats& formats_;
  io::Manifest& manifest_;
  ChunkScanner& scanner_;
  // What a reader sends in a step, in all and to one helper.
  std::size_t step_bytes_;
  std::size_t helper_bytes_;
  std::size_t chunk_bytes_;
  std::deque<Task> tasks_;
  std::optional<Stream> reader_;
  std::vector<std::pair<std::uint64_t, io::ContentPrint>> new_prints_;
  // One for each helper. They are kept, since new memory is slow to fault in.
  std::vector<ByteBuffer> messages_;
  std::vector<ByteBuffer> received_;
  // The CPU time that it took to scan the last of those.
  std::clock_t helping_ticks_ = 0;
  std::uint64_t steps_ = 0;
  Progress progress_;
  std::uint64_t bytes_done_ = 0;
  std::uint64_t bytes_total_ = 0;
};

}  // namespace rasmine::stages
