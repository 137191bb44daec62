#include "stages/ingest/stream_dealer.hpp"

#include <boost/serialization/utility.hpp>
#include <cstring>

#include "mpi/dataflow.hpp"
#include "stages/ingest/coverage.hpp"

namespace rasmine::stages {
namespace {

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

}  // namespace

StreamDealer::Stream::Stream(const Input& input, const std::shared_ptr<io::LogParser>& parser)
    : text(input.path),
      records(text, {.frame = std::bind_front(&io::LogParser::frame, parser),
                     .last_record_waits = input.last_line_waits}) {}

StreamDealer::StreamDealer(Context& context, io::LogFormats& formats,
                           const std::vector<const Input*>& streams, io::Manifest& manifest,
                           ChunkScanner& scanner)
    : context_(context),
      formats_(formats),
      manifest_(manifest),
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
    const std::vector<mpi::Share> unread = unread_parts(manifest, streams[i]->source, UINT64_MAX);
    tasks_.push_back({streams[i], {unread.begin(), unread.end()}});
    bytes_total_ += streams[i]->file_bytes;
  }
}

// A reader that is still skipping what an earlier ingest read knows less than the manifest does.
void StreamDealer::note_print() {
  const std::uint64_t source = tasks_.front().input->source;
  if (reader_->records.position() > manifest_.sources[source].print.length) {
    new_prints_.emplace_back(source, reader_->printer.print());
  }
}

std::optional<io::Chunk> StreamDealer::next_chunk() {
  while (!tasks_.empty()) {
    Task& task = tasks_.front();
    if (!reader_) {
      reader_.emplace(*task.input, formats_.open(manifest_.sources[task.input->source].format));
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

// The idle ranks take turns, so that the pieces spread evenly over their memory.
std::vector<int> StreamDealer::pick_helpers(const std::vector<RankState>& states) {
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

void StreamDealer::fill_messages() {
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

void StreamDealer::scan_own(std::optional<std::clock_t> until) {
  for (std::uint64_t done = 0; done < kLargestStepBytes && !scanner_.needs_checkpoint();) {
    if (until && std::clock() >= *until) return;
    const std::optional<io::Chunk> chunk = next_chunk();
    if (!chunk) return;
    const std::uint64_t source = tasks_.front().input->source;
    scanner_.scan(source, manifest_.sources[source].format, *chunk,
                  reader_->records.was_unterminated());
    done += chunk->text.size();
  }
}

void StreamDealer::scan_received() {
  for (const ByteBuffer& message : std::exchange(received_, {})) {
    for (std::string_view rest = message.view(); !rest.empty();) {
      ChunkHeader header;
      std::memcpy(static_cast<void*>(&header), rest.data(), sizeof header);
      const io::Chunk chunk{rest.substr(sizeof header, header.text_bytes), header.offset,
                            header.context};
      scanner_.scan(header.source, manifest_.sources[header.source].format, chunk,
                    header.unterminated != 0);
      rest.remove_prefix(sizeof header + header.text_bytes);
    }
  }
}

StreamDealer::Step StreamDealer::step() {
  mpi::Communicator& comm = context_.comm;
  const auto states = comm.all_gather_value(
      RankState{!tasks_.empty(), scanner_.needs_checkpoint(), helping_ticks_});
  const auto readers = std::ranges::count_if(states, &RankState::is_reading);
  if (readers == 0) return Step::kFinished;
  if (std::ranges::any_of(states, &RankState::needs_checkpoint)) return Step::kNeedsCheckpoint;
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
  if (readers == comm.size()) return Step::kRead;
  std::vector<const ByteBuffer*> outgoing(comm.size());
  for (std::size_t i = 0; i < helpers.size(); ++i) outgoing[helpers[i]] = &messages_[i];
  received_ = comm.exchange_kept(outgoing);
  return Step::kRead;
}

void StreamDealer::settle() {
  scan_received();
  if (reader_) note_print();
  for (const auto& [source, print] :
       dist::concatenate(context_.comm, std::exchange(new_prints_, {}))) {
    manifest_.sources[source].print = print;
  }
}

}  // namespace rasmine::stages
