#include "stages/ingest/scan.hpp"

#include <deque>
#include <map>

#include "io/store/manifest_file.hpp"
#include "io/store/range_files.hpp"
#include "io/store/segment_file.hpp"
#include "io/text/record_source.hpp"
#include "io/text/stamp_survey.hpp"
#include "kernels/runs/piece_order.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/serialize.hpp"
#include "stages/ingest/coverage.hpp"
#include "stages/ingest/part_reader.hpp"
#include "stages/ingest/stream_dealer.hpp"

namespace rasmine::stages {
namespace {

constexpr std::uint64_t kLeastBytesInParts = 32 << 10;

struct UnreadRange {
  const Input* input;
  mpi::Share text;
  bool unterminated;
};

// The unread text of the plain files of each profile, laid end to end and cut into one equal share
// a rank. A byte of one format can cost ten times as much as a byte of another.
std::deque<UnreadRange> my_ranges(const mpi::Communicator& comm, const std::vector<Input>& inputs,
                                  const io::Manifest& manifest) {
  std::map<std::string, std::vector<UnreadRange>> by_profile;
  for (const Input& input : inputs) {
    if (!input.is_ranged) continue;
    std::vector<UnreadRange>& unread = by_profile[input.format.profile];
    for (const mpi::Share& part : unread_parts(manifest, input.source, input.print.length)) {
      const std::uint64_t cut = std::clamp(input.whole_lines_end, part.begin, part.end);
      if (part.begin < cut) unread.push_back({&input, {part.begin, cut}, false});
      if (cut < part.end) unread.push_back({&input, {cut, part.end}, true});
    }
  }
  std::deque<UnreadRange> mine;
  for (const auto& [profile, unread] : by_profile) {
    std::uint64_t total = 0;
    for (const UnreadRange& range : unread) total += range.text.size();
    const mpi::Share share = dist::share_of(comm, total);
    std::uint64_t position = 0;
    for (UnreadRange range : unread) {
      const std::uint64_t begin = std::max(position, share.begin);
      const std::uint64_t end = std::min(position + range.text.size(), share.end);
      const std::uint64_t shift = range.text.begin - position;
      position += range.text.size();
      range.text = {begin + shift, end + shift};
      if (begin < end) mine.push_back(range);
    }
  }
  return mine;
}

}  // namespace

Scan::Scan(Context& context, const io::StorePaths& paths, io::LogFormats& formats,
           io::Manifest& manifest)
    : context_(context),
      paths_(paths),
      formats_(formats),
      manifest_(manifest),
      scanner_(context, formats, manifest.thresholds) {}

void Scan::read(const std::vector<Input>& inputs) {
  read_ranges(inputs);
  read_streams(inputs);
}

void Scan::read_ranges(const std::vector<Input>& inputs) {
  std::deque<UnreadRange> ranges = my_ranges(context_.comm, inputs, manifest_);
  std::uint64_t total = 0;
  std::uint64_t done = 0;
  for (const UnreadRange& range : ranges) total += range.text.size();
  Progress progress(context_, "reading");
  std::optional<io::RecordSource> reader;
  while (true) {
    while (!ranges.empty() && !scanner_.needs_checkpoint()) {
      const auto& [input, text, unterminated] = ranges.front();
      if (!reader) {
        reader.emplace(input->path, input->text_offset, text.begin, text.end, input->print.length);
      }
      if (const std::optional<io::Chunk> chunk = reader->next()) {
        scanner_.scan(input->source, manifest_.sources[input->source].format, *chunk, unterminated);
        progress.update(done += chunk->text.size(), total);
      } else {
        reader.reset();
        ranges.pop_front();
      }
    }
    if (!context_.comm.any(!ranges.empty())) return;
    checkpoint();
  }
}

// Returns whether the file was read to its end.
bool Scan::read_in_parts(const Input& input, std::size_t fewest_parts) {
  PartReader reader(context_, input, fewest_parts, manifest_, scanner_);
  bool has_begun = false;
  while (reader.step()) {
    has_begun = true;
    if (reader.has_read_all() || !context_.comm.any(scanner_.needs_checkpoint())) continue;
    reader.settle();
    checkpoint();
  }
  reader.settle();
  if (has_begun && !reader.has_read_all()) record_lines();
  return reader.has_read_all();
}

void Scan::read_streams(const std::vector<Input>& inputs) {
  std::vector<const Input*> streams;
  std::uint64_t total_bytes = 0;
  for (const Input& input : inputs) {
    if (input.is_ranged) continue;
    streams.push_back(&input);
    total_bytes += input.file_bytes;
  }

  // All ranks turn to a file of twice a rank's share, if that beats reading such files side by
  // side.
  const std::size_t ranks = context_.comm.size();
  const auto is_large = [&](const Input* input) {
    return !manifest_.sources[input->source].format.sequential &&
           input->file_bytes >= kLeastBytesInParts && input->file_bytes * ranks >= 2 * total_bytes;
  };
  const std::size_t fewest_parts = 2 * std::ranges::count_if(streams, is_large);
  std::vector<const Input*> whole;
  for (const Input* input : streams) {
    if (!is_large(input) || !read_in_parts(*input, fewest_parts)) whole.push_back(input);
  }
  if (whole.empty()) return;

  using Step = StreamDealer::Step;
  StreamDealer dealer(context_, formats_, whole, manifest_, scanner_);
  for (Step step; (step = dealer.step()) != Step::kFinished;) {
    if (step != Step::kNeedsCheckpoint) continue;
    dealer.settle();
    checkpoint();
  }
  dealer.settle();
}

void Scan::record_lines() {
  ScannedLines lines = scanner_.take_lines();
  std::vector<io::ReadRange> ranges = dist::concatenate(context_.comm, std::move(lines.ranges));
  std::uint64_t rejected = 0;
  std::uint64_t states = 0;
  for (io::ReadRange& range : ranges) {
    range.rejected_file = range.state_file = manifest_.next_file;
    range.rejected_row = std::exchange(rejected, rejected + range.counts.rejected);
    range.states.begin = std::exchange(states, states + range.states.count);
  }
  if (rejected > 0)
    io::write_rejected(context_.comm, paths_, manifest_.next_file, std::move(lines.rejected));
  if (states > 0) {
    io::write_states(context_.comm, paths_, manifest_.next_file, std::move(lines.states));
  }
  if (rejected > 0 || states > 0) ++manifest_.next_file;
  add_ranges(manifest_, ranges);
  io::StampSurvey stamps = io::stamp_survey_from_json(manifest_.stamps_json);
  stamps.merge(dist::all_reduce(context_.comm, std::exchange(formats_.stamps(), {}),
                                &io::StampSurvey::merge));
  manifest_.stamps_json = io::to_json_text(stamps);
}

void Scan::checkpoint() {
  record_lines();
  Block pieces = scanner_.take_pieces().block;
  sort_by_time(pieces.pieces);
  BlockBatch batch = cut_into_blocks(std::move(pieces), manifest_.thresholds,
                                     block_limits_for(context_.batch_bytes()), {});
  const std::vector<BlockEntry> entries =
      io::write_segment(context_.comm, paths_, manifest_.next_file++, std::move(batch));
  manifest_.spilled_blocks.insert(manifest_.spilled_blocks.end(), entries.begin(), entries.end());
  if (context_.comm.is_root()) io::write_manifest(paths_.checkpoint(), manifest_);
}

BlockBuilder Scan::finish() {
  if (!manifest_.spilled_blocks.empty()) checkpoint();
  record_lines();
  return scanner_.take_pieces();
}

}  // namespace rasmine::stages
