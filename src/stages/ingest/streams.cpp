#include "stages/ingest/streams.hpp"

#include <algorithm>
#include <boost/serialization/utility.hpp>
#include <cstring>
#include <ctime>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "io/text/packed_parts.hpp"
#include "io/text/record_source.hpp"
#include "mpi/dataflow.hpp"
#include "stages/ingest/coverage.hpp"

namespace rasmine::stages {
namespace {

constexpr std::uint64_t kLeastBytesInParts = 32 << 10;
// A part's text must fit in a batch, which it does in logs that are packed no tighter than this.
constexpr std::uint64_t kTextPerPackedByte = 256;
constexpr std::uint64_t kLargestPartBytes = 512 << 10;
// A part is sent this much of the whole lines before it, for the pages of its print.
constexpr std::size_t kLeadBytes = io::ContentPrint::kPageBytes;
constexpr std::uint64_t kUnusablePart = UINT64_MAX;

// Reads one compressed file with all ranks, if it has parts that can be unpacked apart. In each
// round every rank unpacks the next part. A line belongs to the part that holds its end.
// Every call is collective, among two ranks or more.
class PartReader {
 public:
  // It takes on no file with fewer than `fewest_parts`.
  PartReader(Context& context, const Input& input, std::size_t fewest_parts, ChunkScanner& scanner)
      : comm_(context.comm),
        source_(input.source),
        scanner_(scanner),
        file_(io::File::open(input.path)),
        most_text_bytes_(context.batch_bytes()),
        unread_(unread_parts(scanner.manifest, input.source, UINT64_MAX)),
        progress_(context, "reading") {
    if (comm_.is_root()) {
      const std::uint64_t part_bytes =
          std::min(kLargestPartBytes, context.batch_rows(kTextPerPackedByte));
      const std::uint64_t rounds = input.file_bytes / comm_.size() / part_bytes + 1;
      parts_ = io::find_packed_parts(input.path, rounds * comm_.size(), most_text_bytes_);
      if (parts_.size() < fewest_parts) parts_.clear();
    }
    comm_.broadcast(parts_);
  }

  // Reads a round, or returns false if it can read no further.
  bool step() {
    if (next_part_ >= parts_.size()) return false;
    const int me = comm_.rank();
    const std::size_t part = next_part_ + me;
    const bool has_next = part + 1 < parts_.size();
    text_.resize(0);
    bool is_usable =
        part >= parts_.size() || io::unpack_part(file_, parts_[part], most_text_bytes_, text_);
    std::vector<std::string> ends(comm_.size());
    if (is_usable && has_next) {
      const std::size_t lines_end = text_.view().rfind('\n') + 1;
      is_usable = lines_end >= kLeadBytes && text_.size() - lines_end <= io::kLongestLineBytes;
      if (is_usable) ends[(me + 1) % comm_.size()] = text_.view().substr(lines_end - kLeadBytes);
    }
    const auto sizes = comm_.all_gather_value(is_usable ? text_.size() : kUnusablePart);
    if (std::ranges::count(sizes, kUnusablePart) > 0) return false;

    ends = comm_.exchange(std::move(ends));
    const std::string before = me == 0 ? std::exchange(carried_, ends.back()) : ends[me - 1];
    std::uint64_t offset = 0;
    for (int rank = 0; rank < comm_.size(); ++rank) {
      if (rank == me) offset = next_offset_;
      next_offset_ += sizes[rank];
    }
    next_part_ += comm_.size();
    progress_.update(next_part_, parts_.size());
    if (part >= parts_.size()) return true;

    // The line that began in the part before is put together apart, so that the rest need not move.
    const std::string_view text = text_.view();
    const std::size_t lines_begin = text.find('\n') + 1;
    const std::size_t lines_end = text.rfind('\n') + 1;
    const std::string_view lead = std::string_view(before).substr(0, kLeadBytes);
    const std::string first_line =
        before.substr(lead.size()).append(lines_end == 0 ? text : text.substr(0, lines_begin));
    io::ContentPrinter printer(offset - (before.size() - lead.size()), lead);
    const auto take = [&](std::string_view lines, bool unterminated) {
      scan(lines, printer.length(), unterminated);
      printer.add(lines);
    };
    take(first_line, lines_end == 0);
    take(text.substr(lines_begin, lines_end - lines_begin), false);
    if (!has_next && lines_end > 0) take(text.substr(lines_end), true);
    new_prints_.push_back(printer.print());
    return true;
  }

  // Tells every rank's manifest how far the source has been read.
  void settle() {
    if (parts_.empty()) return;
    std::vector<io::ContentPrint> prints = dist::concatenate(comm_, std::exchange(new_prints_, {}));
    std::ranges::sort(prints, {}, &io::ContentPrint::length);
    for (const io::ContentPrint& print : prints) print_.extend(print);
    io::ContentPrint& known = scanner_.manifest.sources[source_].print;
    if (print_.length > known.length) known = print_;
  }

  // If not, a part was too large, too small or damaged, and the rest is left to one reader.
  bool has_read_all() const { return !parts_.empty() && next_part_ >= parts_.size(); }

 private:
  // Passes over what an earlier ingest has read.
  void scan(std::string_view text, std::uint64_t offset, bool unterminated) {
    for (const mpi::Share& unread : unread_) {
      const std::uint64_t begin = std::max(unread.begin, offset);
      const std::uint64_t end = std::min(unread.end, offset + text.size());
      if (begin >= end) continue;
      scanner_.scan(source_, {text.substr(begin - offset, end - begin), begin}, unterminated);
    }
  }

  mpi::Communicator& comm_;
  std::uint64_t source_;
  ChunkScanner& scanner_;
  io::File file_;
  std::uint64_t most_text_bytes_;
  std::vector<mpi::Share> unread_;
  std::vector<io::PackedPart> parts_;
  std::size_t next_part_ = 0;
  std::uint64_t next_offset_ = 0;
  ByteBuffer text_;
  // On the root, the end of the last round's text.
  std::string carried_;
  // Of this rank's parts since the last settle(), and of the whole text before those.
  std::vector<io::ContentPrint> new_prints_;
  io::ContentPrint print_;
  Progress progress_;
};

// Small enough to stay in the processor's cache between inflating and parsing or packing.
constexpr std::uint64_t kLargestChunkBytes = 256 << 10;
// A helper gets this many chunks in a row, so that their records can merge.
constexpr std::uint64_t kChunksInTurn = 4;
constexpr std::uint64_t kLargestStepBytes = 64 << 20;
constexpr std::uint64_t kMostHelperBytes = 16 << 20;
// More ranks than this would wait for one reader.
constexpr std::size_t kMostHelpers = 32;
// Opening a file takes about as long as reading this much of it.
constexpr double kOpeningBytes = 4096;

// Goes before a chunk's text in a message.
struct ChunkHeader {
  std::uint64_t source = 0;
  std::uint64_t offset = 0;
  std::int64_t context = 0;
  std::uint64_t unterminated = 0;
  std::uint64_t text_bytes = 0;
};

// Reads the files that only one rank can read, because they are packed or sequential. Ranks with
// no such file left parse chunks for the others, while those inflate the next ones.
class StreamDealer {
 public:
  StreamDealer(Context& context, const std::vector<const Input*>& streams, ChunkScanner& scanner)
      : context_(context),
        scanner_(scanner),
        step_bytes_(std::min(kLargestStepBytes, 2 * context.batch_bytes())),
        helper_bytes_(std::min(kMostHelperBytes, context.batch_bytes() / 4)),
        chunk_bytes_(std::min<std::uint64_t>(kLargestChunkBytes, helper_bytes_ / kChunksInTurn)),
        progress_(context, "reading") {
    std::vector<double> costs;
    for (const Input* input : streams) {
      costs.push_back(static_cast<double>(input->file_bytes) + kOpeningBytes);
    }
    const std::vector<int> owners = mpi::deal_by_cost(costs, context.comm.size());
    for (std::size_t i = 0; i < streams.size(); ++i) {
      if (owners[i] != context.comm.rank()) continue;
      const std::vector<mpi::Share> unread =
          unread_parts(scanner.manifest, streams[i]->source, UINT64_MAX);
      tasks_.push_back({streams[i], {unread.begin(), unread.end()}});
      bytes_total_ += streams[i]->file_bytes;
    }
  }

  // Collective.
  void read_all() {
    while (step()) {
    }
    settle();
  }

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
    Stream(const Input& input, const std::shared_ptr<io::LogParser>& parser)
        : text(input.path),
          records(text, {.frame = std::bind_front(&io::LogParser::frame, parser),
                         .last_record_waits = input.last_line_waits}) {}

    io::TextInput text;
    io::RecordSource records;
    io::ContentPrinter printer;
  };

  // Collective. Reads and scans some tens of MB more on each reader, unless all is read.
  bool step() {
    mpi::Communicator& comm = context_.comm;
    const auto states = comm.all_gather_value(
        RankState{!tasks_.empty(), scanner_.needs_checkpoint(), helping_ticks_});
    const auto readers = std::ranges::count_if(states, &RankState::is_reading);
    if (readers == 0) return false;
    if (std::ranges::any_of(states, &RankState::needs_checkpoint)) {
      settle();
      scanner_.checkpoint();
      return true;
    }
    ++steps_;
    // Helpers scan the chunks of the last step while readers inflate those of this one.
    const std::clock_t start = std::clock();
    scan_received();
    helping_ticks_ = std::clock() - start;

    const std::vector<int> helpers = tasks_.empty() ? std::vector<int>() : pick_helpers(states);
    if (helpers.size() != messages_.size()) messages_ = std::vector<ByteBuffer>(helpers.size());
    for (ByteBuffer& message : messages_) message.resize(0);
    if (helpers.empty()) {
      scan_own(std::nullopt);
    } else {
      fill_messages();
      // A reader that is ahead of its helpers scans too, for as long as it would wait for them.
      scan_own(start + std::ranges::max(states, {}, &RankState::helping_ticks).helping_ticks);
    }
    if (readers == comm.size()) return true;
    std::vector<const ByteBuffer*> outgoing(comm.size());
    for (std::size_t i = 0; i < helpers.size(); ++i) outgoing[helpers[i]] = &messages_[i];
    received_ = comm.exchange_kept(outgoing);
    return true;
  }

  // Collective. Scans the chunks still under way, and tells every rank's manifest how far each
  // source has been read.
  void settle() {
    scan_received();
    if (reader_) note_print();
    for (const auto& [source, print] :
         dist::concatenate(context_.comm, std::exchange(new_prints_, {}))) {
      scanner_.manifest.sources[source].print = print;
    }
  }

  std::optional<io::Chunk> next_chunk() {
    while (!tasks_.empty()) {
      Task& task = tasks_.front();
      if (!reader_) {
        reader_.emplace(*task.input, scanner_.formats.open(
                                         scanner_.manifest.sources[task.input->source].format));
      }
      if (reader_->records.position() == task.unread.front().end) task.unread.pop_front();
      const mpi::Share unread = task.unread.front();
      const bool is_new = reader_->records.position() >= unread.begin;
      const auto chunk = reader_->records.next(chunk_bytes_, is_new ? unread.end : unread.begin);
      if (chunk) reader_->printer.add(chunk->text);
      progress_.update(bytes_done_ + reader_->text.file_offset(), bytes_total_);
      if (chunk && is_new) return chunk;
      if (chunk) continue;
      note_print();
      bytes_done_ += task.input->file_bytes;
      reader_.reset();
      tasks_.pop_front();
    }
    return std::nullopt;
  }

  void fill_messages() {
    const std::size_t share = std::min(helper_bytes_, step_bytes_ / messages_.size());
    const std::size_t turn = std::min(share, kChunksInTurn * chunk_bytes_);
    for (std::size_t dealt = turn; dealt <= share; dealt += turn) {
      for (ByteBuffer& message : messages_) {
        while (message.size() < dealt) {
          const std::optional<io::Chunk> chunk = next_chunk();
          if (!chunk) return;
          const ChunkHeader header{tasks_.front().input->source, chunk->offset, chunk->context,
                                   reader_->records.was_unterminated(), chunk->text.size()};
          message.reserve(share + 2 * chunk_bytes_);
          message.append({reinterpret_cast<const char*>(&header), sizeof header});
          message.append(chunk->text);
        }
      }
    }
  }

  void scan_own(std::optional<std::clock_t> until) {
    for (std::uint64_t done = 0; done < kLargestStepBytes && !scanner_.needs_checkpoint();) {
      if (until && std::clock() >= *until) return;
      const std::optional<io::Chunk> chunk = next_chunk();
      if (!chunk) return;
      scanner_.scan(tasks_.front().input->source, *chunk, reader_->records.was_unterminated());
      done += chunk->text.size();
    }
  }

  void scan_received() {
    for (const ByteBuffer& message : std::exchange(received_, {})) {
      for (std::string_view rest = message.view(); !rest.empty();) {
        ChunkHeader header;
        std::memcpy(static_cast<void*>(&header), rest.data(), sizeof header);
        const io::Chunk chunk{rest.substr(sizeof header, header.text_bytes), header.offset,
                              header.context};
        scanner_.scan(header.source, chunk, header.unterminated != 0);
        rest.remove_prefix(sizeof header + header.text_bytes);
      }
    }
  }

  // A reader that is still skipping what an earlier ingest read knows less than the manifest does.
  void note_print() {
    const std::uint64_t source = tasks_.front().input->source;
    if (reader_->records.position() > scanner_.manifest.sources[source].print.length) {
      new_prints_.emplace_back(source, reader_->printer.print());
    }
  }

  // The idle ranks take turns, so that the pieces spread evenly over their memory.
  std::vector<int> pick_helpers(const std::vector<RankState>& states) {
    std::vector<int> idle;
    std::size_t readers = 0;
    std::size_t my_turn = 0;
    for (int rank = 0; rank < context_.comm.size(); ++rank) {
      if (rank == context_.comm.rank()) my_turn = readers;
      if (states[rank].is_reading) {
        ++readers;
      } else {
        idle.push_back(rank);
      }
    }
    const std::size_t helping = std::min(idle.size(), readers * kMostHelpers);
    std::vector<int> helpers;
    for (std::size_t i = my_turn; i < helping; i += readers) {
      helpers.push_back(idle[(steps_ * helping + i) % idle.size()]);
    }
    return helpers;
  }

  Context& context_;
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

// Returns whether the file was read to its end.
bool read_in_parts(const Input& input, std::size_t fewest_parts, ChunkScanner& scanner) {
  PartReader reader(scanner.context, input, fewest_parts, scanner);
  bool has_begun = false;
  while (reader.step()) {
    has_begun = true;
    if (reader.has_read_all() || !scanner.context.comm.any(scanner.needs_checkpoint())) continue;
    reader.settle();
    scanner.checkpoint();
  }
  reader.settle();
  if (has_begun && !reader.has_read_all()) scanner.record_lines();
  return reader.has_read_all();
}

}  // namespace

void read_streams(const std::vector<Input>& inputs, ChunkScanner& scanner) {
  std::vector<const Input*> streams;
  std::uint64_t total_bytes = 0;
  for (const Input& input : inputs) {
    if (input.is_ranged) continue;
    streams.push_back(&input);
    total_bytes += input.file_bytes;
  }

  // All ranks turn to a file of twice a rank's share, if that beats reading such files side by
  // side.
  const std::size_t ranks = scanner.context.comm.size();
  const auto is_large = [&](const Input* input) {
    return !scanner.manifest.sources[input->source].format.sequential &&
           input->file_bytes >= kLeastBytesInParts && input->file_bytes * ranks >= 2 * total_bytes;
  };
  const std::size_t fewest_parts = 2 * std::ranges::count_if(streams, is_large);
  std::vector<const Input*> whole;
  for (const Input* input : streams) {
    if (!is_large(input) || !read_in_parts(*input, fewest_parts, scanner)) whole.push_back(input);
  }
  if (!whole.empty()) StreamDealer(scanner.context, whole, scanner).read_all();
}

}  // namespace rasmine::stages
