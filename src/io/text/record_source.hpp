#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "io/text/text_input.hpp"
#include "kernels/base/byte_buffer.hpp"

// Cuts logs, job files and transactions into records. Positions count bytes of the decoded text.
namespace rasmine::io {

// No line or quoted record of a log or job file may be longer.
inline constexpr std::size_t kLongestLineBytes = 1 << 20;

// Whole records from a file's decoded text. Only the end of the file may lack its newline.
struct Chunk {
  std::string_view text;
  std::uint64_t offset = 0;
  // From its frame; zero where the format is not sequential.
  std::int64_t context = 0;
};

// The longest run of whole records at the front of a text.
struct Frame {
  // Zero if the text holds no whole record yet.
  std::size_t length = 0;
  std::int64_t context = 0;
};

// How a text divides into records.
struct Framing {
  // Any one of these bytes ends a line.
  std::string_view line_ends = "\n";
  // For records that are not lines. Each call begins where the last frame ended.
  std::function<Frame(std::string_view text, bool at_end)> frame{};
  // A parser may reject a record that is too long, but past this the whole file is refused.
  std::size_t longest_bytes = 64 << 20;
  // A last record that has no end is left out, since it is still being written.
  bool last_record_waits = false;
};

// LF, and CR too for a text that shows no LF at its start.
std::string_view line_ends_of(TextInput& input);

// The position after the last newline of a plain file's text, which begins at `offset`.
std::uint64_t end_of_whole_lines(const File& file, std::uint64_t offset, std::uint64_t length,
                                 const std::string& name);

// Gives a text in chunks of whole records: all of any text, or a range of a plain file.
//
// A line belongs to the range that holds its first byte. A range thus skips a line that began
// before it and finishes one that ends after it, and ranges put end to end give each line once.
class RecordSource {
 public:
  static constexpr std::uint64_t kEnd = UINT64_MAX;
  // Small enough to stay in the processor's cache between the read and the parse.
  static constexpr std::size_t kChunkBytes = 128 << 10;

  explicit RecordSource(TextInput& input, Framing framing = {});
  // The range [begin, end) of a plain text that lies at `offset` in its file and has this length.
  RecordSource(const std::string& path, std::uint64_t offset, std::uint64_t begin,
               std::uint64_t end, std::uint64_t length);

  // Goes on with the lines of the range [begin, end). The input must have a plain_offset().
  void select(std::uint64_t begin, std::uint64_t end);

  // Whole records of about `bytes`, ending at `boundary` or before. Valid until the next call.
  std::optional<Chunk> next(std::size_t bytes = kChunkBytes, std::uint64_t boundary = kEnd);
  // The last chunk was the end of the text, with no newline after it.
  bool was_unterminated() const { return was_unterminated_; }
  // Of the next chunk.
  std::uint64_t position() const { return position_; }

 private:
  std::uint64_t first_line_from(std::uint64_t position) const;
  void read_at(std::uint64_t position, std::span<char> bytes) const;
  void fill(std::size_t bytes);
  Frame frame(std::string_view text, bool at_end) const;

  std::string name_;
  Framing framing_;
  // One of these two is set.
  TextInput* input_ = nullptr;
  std::optional<File> file_;
  // Where a plain text lies in its file.
  std::uint64_t offset_ = 0;
  std::uint64_t length_ = 0;
  std::optional<std::uint64_t> range_end_;
  std::uint64_t position_ = 0;
  ByteBuffer buffer_;
  // The front of the buffer that the last chunk took.
  std::size_t taken_ = 0;
  bool has_read_all_ = false;
  bool was_unterminated_ = false;
};

// The same a line at a time, without its LF or CRLF, or its CR if the text has no LF.
class LineReader {
 public:
  explicit LineReader(TextInput& input)
      : input_(input), line_ends_(line_ends_of(input)), source_(input, {line_ends_}) {}

  // Valid until the next call. Throws InputError for a line that is too long.
  std::optional<std::string_view> next();
  // Of the line that next() gave last, from 1.
  std::uint64_t line_number() const { return line_number_; }
  // That line is the last, and has no newline.
  bool is_unterminated() const { return source_.was_unterminated(); }
  // Throws InputError with the file and that line.
  [[noreturn]] void fail(std::string_view cause) const;

  // As RecordSource::select. Lines and bytes are then counted from the start of the range.
  void select(std::uint64_t begin, std::uint64_t end);
  // Of the next line.
  std::uint64_t position() const { return source_.position() - rest_.size(); }
  std::uint64_t bytes_read() const { return position() - begin_; }
  TextInput& input() const { return input_; }

 private:
  TextInput& input_;
  std::string_view line_ends_;
  RecordSource source_;
  std::string_view rest_;
  std::uint64_t begin_ = 0;
  std::uint64_t line_number_ = 0;
};

}  // namespace rasmine::io
