#include "io/logs/first_lines.hpp"

#include <fmt/core.h>

#include "io/logs/json_document.hpp"
#include "kernels/base/error.hpp"
#include "kernels/records/blanks.hpp"
#include "kernels/records/syslog_line.hpp"

namespace rasmine::io {
namespace {

constexpr std::size_t kLinesForDetection = 200;

}  // namespace

std::string_view peek_head(TextInput& input, std::size_t bytes, bool& is_all) {
  constexpr std::size_t kMostBytes = 64 << 20;
  for (;; bytes *= 4) {
    const std::string_view text = input.peek(bytes);
    is_all = text.size() < bytes;
    if (is_all) return text;
    const std::size_t begin = text.find_first_not_of(std::string_view(" \t\r\n\0", 5));
    const std::size_t end = text.find_last_of("\r\n");
    if (begin != text.npos && end != text.npos && end > begin) return text.substr(0, end + 1);
    if (bytes >= kMostBytes || (begin != text.npos && text.size() - begin > kLongestLineBytes)) {
      if (is_json_document({&text, 1})) return text;
      throw InputError(fmt::format(
          "{}: its first line is longer than the limit of 1 MiB; is it a text log?", input.name()));
    }
  }
}

FirstLines::FirstLines(std::string_view text)
    : carriage_returns_(text.find('\r') < text.size() - 1 && text.find('\n') == text.npos) {
  while (!text.empty() && lines_.size() < kLinesForDetection) {
    std::string_view line = text.substr(0, text.find(carriage_returns_ ? '\r' : '\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    line = scratch_.without_colours(scratch_.repaired(line));
    while (line.ends_with('\r')) line.remove_suffix(1);
    std::string_view bare = line;
    if (!continues_message(bare)) take_host_prefix(bare);
    if (!trim(line).empty() && (lines_.empty() || !continues_message(bare))) lines_.push_back(line);
  }
}

std::size_t FirstLines::count(const Pattern& pattern, std::size_t least) const {
  std::size_t possible = lines_.size();
  for (const std::string_view line : lines_) {
    if (possible < least) break;
    if (!pattern.found_in(trim(line))) --possible;
  }
  return possible < least ? 0 : possible;
}

}  // namespace rasmine::io
