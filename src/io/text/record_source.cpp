#include "io/text/record_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "kernels/records/blanks.hpp"

namespace rasmine::io {
namespace {

constexpr std::size_t kSearchBytes = 16 << 10;

[[noreturn]] void refuse_unbroken(const std::string& name, std::uint64_t position,
                                  const Framing& framing) {
  throw InputError(
      fmt::format("{}: the line or record at byte {} is longer than the limit of {} MiB", name,
                  format_count(position), framing.longest_bytes >> 20));
}

}  // namespace

std::string_view line_ends_of(TextInput& input) {
  for (const std::size_t bytes : {512, 256 << 10}) {
    if (input.peek(bytes).find('\n') != std::string_view::npos) return "\n";
  }
  return "\r\n";
}

std::uint64_t end_of_whole_lines(const File& file, std::uint64_t offset, std::uint64_t length,
                                 const std::string& name) {
  const Framing lines;
  for (std::uint64_t begin = length; begin > 0;) {
    if (length - begin > lines.longest_bytes) refuse_unbroken(name, begin, lines);
    const std::size_t bytes = std::min<std::uint64_t>(begin, kSearchBytes);
    begin -= bytes;
    const std::size_t newline = file.bytes_at(offset + begin, bytes).rfind('\n');
    if (newline != std::string::npos) return begin + newline + 1;
  }
  return 0;
}

RecordSource::RecordSource(TextInput& input, Framing framing)
    : name_(input.name()),
      framing_(std::move(framing)),
      input_(&input),
      offset_(input.plain_offset().value_or(0)),
      length_(input.plain_offset() ? input.file().size() - offset_ : 0) {}

RecordSource::RecordSource(const std::string& path, std::uint64_t offset, std::uint64_t begin,
                           std::uint64_t end, std::uint64_t length)
    : name_(path), file_(File::open(path)), offset_(offset), length_(length) {
  select(begin, end);
}

void RecordSource::select(std::uint64_t begin, std::uint64_t end) {
  position_ = first_line_from(begin);
  range_end_ = std::max(position_, first_line_from(end));
  buffer_.resize(taken_ = 0);
  has_read_all_ = was_unterminated_ = false;
}

// The start of the first line that begins at `position` or later.
std::uint64_t RecordSource::first_line_from(std::uint64_t position) const {
  if (position == 0 || position >= length_) return std::min(position, length_);
  std::string bytes;
  for (std::uint64_t at = position - 1; at < length_; at += bytes.size()) {
    if (at > position + framing_.longest_bytes) refuse_unbroken(name_, position, framing_);
    bytes.resize(std::min<std::uint64_t>(kSearchBytes, length_ - at));
    read_at(at, bytes);
    const std::size_t end = bytes.find_first_of(framing_.line_ends);
    if (end != std::string::npos) return at + end + 1;
  }
  return length_;
}

void RecordSource::read_at(std::uint64_t position, std::span<char> bytes) const {
  if ((file_ ? *file_ : input_->file()).read_at(offset_ + position, bytes) == bytes.size()) return;
  throw InputError(fmt::format("{} shrank while it was being read; run the command again", name_));
}

// Drops the last chunk, and reads on until the buffer holds this much.
void RecordSource::fill(std::size_t bytes) {
  std::shift_left(buffer_.begin(), buffer_.end(), static_cast<std::ptrdiff_t>(taken_));
  const std::size_t kept = buffer_.size() - std::exchange(taken_, 0);
  buffer_.resize(kept);
  if (has_read_all_ || kept >= bytes) return;
  if (range_end_) {
    buffer_.resize(std::min<std::uint64_t>(bytes, *range_end_ - position_));
    read_at(position_ + kept, std::span(buffer_).subspan(kept));
  } else {
    buffer_.resize(bytes);
    buffer_.resize(kept + input_->read(std::span(buffer_).subspan(kept)));
  }
  has_read_all_ = buffer_.size() < bytes;
}

Frame RecordSource::frame(std::string_view text, bool at_end) const {
  if (framing_.frame) return framing_.frame(text, at_end);
  return {at_end ? text.size() : text.find_last_of(framing_.line_ends) + 1};
}

std::optional<Chunk> RecordSource::next(std::size_t bytes, std::uint64_t boundary) {
  const std::uint64_t room = boundary - position_;
  for (;; bytes = std::min(2 * bytes, framing_.longest_bytes)) {
    fill(bytes);
    if (buffer_.size() == 0) return std::nullopt;
    const std::string_view text = buffer_.view().substr(0, room);
    Frame whole = frame(text, false);
    was_unterminated_ = whole.length == 0 && (has_read_all_ || text.size() == room);
    if (was_unterminated_) {
      if (framing_.last_record_waits && text.size() < room) return std::nullopt;
      whole = frame(text, true);
    }
    if (whole.length > 0) {
      position_ += taken_ = whole.length;
      return Chunk{text.substr(0, taken_), position_ - taken_, whole.context};
    }
    if (buffer_.size() >= framing_.longest_bytes) refuse_unbroken(name_, position_, framing_);
  }
}

std::optional<std::string_view> LineReader::next() {
  if (rest_.empty()) rest_ = source_.next(4 * kSearchBytes).value_or(Chunk()).text;
  if (rest_.empty()) return std::nullopt;
  std::string_view line = take_until(rest_, line_ends_);
  ++line_number_;
  if (line.size() > kLongestLineBytes) {
    fail(fmt::format("the line is longer than the limit of {} bytes",
                     format_count(kLongestLineBytes)));
  }
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

void LineReader::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}:{}: {}", input_.name(), line_number_, cause));
}

void LineReader::select(std::uint64_t begin, std::uint64_t end) {
  source_.select(begin, end);
  rest_ = {};
  begin_ = source_.position();
  line_number_ = 0;
}

}  // namespace rasmine::io
