#include "stages/ingest/part_reader.hpp"

#include <algorithm>

#include "mpi/dataflow.hpp"
#include "stages/ingest/coverage.hpp"

namespace rasmine::stages {
namespace {

// A part's text must fit in a batch, which it does in logs that are packed no tighter than this.
constexpr std::uint64_t kTextPerPackedByte = 256;
constexpr std::uint64_t kLargestPartBytes = 512 << 10;
// A part is sent this much of the whole lines before it, for the pages of its print.
constexpr std::size_t kLeadBytes = io::ContentPrint::kPageBytes;
constexpr std::uint64_t kUnusablePart = UINT64_MAX;

}  // namespace

PartReader::PartReader(Context& context, const Input& input, std::size_t fewest_parts,
                       io::Manifest& manifest, ChunkScanner& scanner)
    : comm_(context.comm),
      source_(input.source),
      manifest_(manifest),
      scanner_(scanner),
      file_(io::File::open(input.path)),
      most_text_bytes_(context.batch_bytes()),
      unread_(unread_parts(manifest, input.source, UINT64_MAX)),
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

// Passes over what an earlier ingest has read.
void PartReader::scan(std::string_view text, std::uint64_t offset, bool unterminated) {
  for (const mpi::Share& unread : unread_) {
    const std::uint64_t begin = std::max(unread.begin, offset);
    const std::uint64_t end = std::min(unread.end, offset + text.size());
    if (begin >= end) continue;
    scanner_.scan(source_, manifest_.sources[source_].format,
                  {text.substr(begin - offset, end - begin), begin}, unterminated);
  }
}

bool PartReader::step() {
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

void PartReader::settle() {
  if (parts_.empty()) return;
  std::vector<io::ContentPrint> prints = dist::concatenate(comm_, std::exchange(new_prints_, {}));
  std::ranges::sort(prints, {}, &io::ContentPrint::length);
  for (const io::ContentPrint& print : prints) print_.extend(print);
  io::ContentPrint& known = manifest_.sources[source_].print;
  if (print_.length > known.length) known = print_;
}

}  // namespace rasmine::stages
