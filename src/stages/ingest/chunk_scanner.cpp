#include "stages/ingest/chunk_scanner.hpp"
#include "stages/ingest/range_partitioner.hpp"

namespace rasmine::stages {

ChunkScanner::ChunkScanner(const dist::Runtime& runtime, io::LogFormats& formats,
                           const Thresholds& thresholds)
    : formats_(formats), room_bytes_(piece_bytes(runtime)), collector_(thresholds, room_bytes_) {}

void ChunkScanner::switch_to(std::uint64_t source, const io::FileFormat& format) {
  source_ = source;
  if (parser_ && format.profile_fingerprint == format_.profile_fingerprint &&
      format.details == format_.details) {
    return;
  }
  parser_ = formats_.open(format);
  Classifier* const classifier = &parser_->classifier();
  if (std::exchange(classifier_, classifier) != classifier) collector_.forget_types();
  format_ = format;
}

io::ReadRange& ChunkScanner::range_for(const io::Chunk& chunk, bool unterminated) {
  if (unterminated || ranges_.empty() || ranges_.back().source != source_ ||
      ranges_.back().end != chunk.offset) {
    io::ReadRange& range = ranges_.emplace_back();
    range.source = source_;
    range.begin = chunk.offset;
    range.unterminated = unterminated;
  }
  return ranges_.back();
}

void ChunkScanner::scan(std::uint64_t source, const io::FileFormat& format, const io::Chunk& chunk,
                        bool unterminated) {
  switch_to(source, format);
  io::ReadRange& range = range_for(chunk, unterminated);
  std::uint64_t parsed = 0;
  const auto on_records = [&](std::span<const Record> records) {
    // Only the very last line can have been cut short.
    const std::size_t ignored = collector_.add(records, *classifier_, unterminated);
    range.counts.records += records.size() - ignored;
    range.counts.skipped += ignored;
    if (!unterminated) return;
    parsed += records.size();
    const std::string_view location = parsed > 1 ? io::kEachHostOfList : records[0].location;
    range.record = {records[0].time, io::provisional_hash(location, records[0].message)};
  };
  const auto on_rejected = [&](const io::RejectedLine& line) {
    ++range.counts.rejected;
    rejected_.push_back({range.physical_lines + line.line_index, line.reason, line.text});
  };
  const std::size_t states_before = collector_.states().size();
  const io::ChunkCounts counts = parser_->parse(chunk, {on_records, on_rejected});
  for (const StateRecord& state : std::span(collector_.states()).subspan(states_before)) {
    ++range.states.count;
    range.scheduler_failures += is_scheduler_failure(state.signal) ? 1 : 0;
  }
  range.end = chunk.offset + chunk.text.size();
  range.physical_lines += counts.physical_lines;
  range.counts.skipped += counts.skipped;
  // Several records with no newline between them, as in a file with CR line ends, are final.
  if (range.counts.lines() > 1 + counts.further_hosts) range.unterminated = false;
  bytes_since_checkpoint_ += chunk.text.size();
  lines_scanned_ += counts.physical_lines;
}

bool ChunkScanner::needs_checkpoint() const {
  constexpr std::uint64_t kTextPerRoom = 10;
  return collector_.memory_bytes() + rejected_.memory_bytes() > room_bytes_ ||
         bytes_since_checkpoint_ > kTextPerRoom * room_bytes_;
}

ScannedLines ChunkScanner::take_lines() {
  return {std::exchange(ranges_, {}), std::exchange(rejected_, {}), collector_.take_states()};
}

BlockBuilder ChunkScanner::take_pieces() {
  bytes_since_checkpoint_ = 0;
  return collector_.take();
}

}  // namespace rasmine::stages
