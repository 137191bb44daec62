#include "kernels/records/delimited_record.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "kernels/records/blanks.hpp"

namespace rasmine {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool is_padding(char c, char delimiter) {
  return c != delimiter && (c == ' ' || c == '\t' || c == '\r' || c == '\0');
}

std::size_t skip_padding(std::string_view text, std::size_t at, char delimiter) {
  while (at < text.size() && is_padding(text[at], delimiter)) ++at;
  return at;
}

// The first quote after `open` that is not doubled, if there is one within reach.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  const std::string_view reach = text.substr(0, open + kLongestQuotedCellBytes);
  std::size_t quote = reach.find('"', open + 1);
  while (quote != kNone && quote + 1 < text.size() && text[quote + 1] == '"') {
    quote = reach.find('"', quote + 2);
  }
  return quote;
}

bool opens_cell(std::string_view text, std::size_t quote, char delimiter) {
  while (quote > 0 && is_padding(text[quote - 1], delimiter)) --quote;
  return quote == 0 || text[quote - 1] == delimiter || text.substr(0, quote) == kByteOrderMark;
}

}  // namespace

std::size_t delimited_record_length(std::string_view text, char delimiter, bool at_end) {
  std::size_t newline = text.find('\n');
  for (std::size_t at = 0, open = 0; (open = text.substr(0, newline).find('"', at)) != kNone;) {
    at = open + 1;
    if (!opens_cell(text, open, delimiter)) continue;
    const std::size_t close = closing_quote(text, open);
    if (close == kNone) {
      if (!at_end && text.size() <= open + kLongestQuotedCellBytes) return 0;
      continue;
    }
    const std::size_t end = skip_padding(text, close + 1, delimiter);
    if (end == text.size()) return at_end ? end : 0;
    if (text[end] != delimiter && text[end] != '\n') continue;
    at = end;
    if (at > newline) newline = text.find('\n', at);
  }
  if (newline != kNone) return newline + 1;
  return at_end ? text.size() : 0;
}

bool split_cells(std::string_view record, std::string_view delimiter, std::vector<Cell>& cells) {
  const auto next_delimiter = [&](std::size_t from) {
    return delimiter.size() == 1 ? record.find(delimiter[0], from) : record.find(delimiter, from);
  };
  cells.clear();
  bool all_closed = true;
  for (std::size_t begin = 0;;) {
    const std::size_t open = skip_padding(record, begin, delimiter[0]);
    const bool opens = open < record.size() && record[open] == '"';
    const std::size_t close = opens ? closing_quote(record, open) : kNone;
    all_closed = all_closed && (!opens || close != kNone);
    std::size_t end = close == kNone ? kNone : next_delimiter(close + 1);
    const bool quoted = close != kNone && trim(record.substr(close + 1, end - close - 1)).empty();
    if (!quoted) end = next_delimiter(begin);
    cells.push_back({record.substr(begin, end - begin), quoted});
    if (end == kNone) return all_closed;
    begin = end + delimiter.size();
  }
}

std::string_view Cell::unquoted(std::string& buffer) const {
  const std::string_view inner = text();
  if (!quoted || inner.find('"') == kNone) return inner;
  buffer.clear();
  for (std::size_t i = 0; i < inner.size(); ++i) {
    buffer += inner[i];
    if (inner.substr(i).starts_with("\"\"")) ++i;
  }
  return buffer;
}

std::string column_key(std::string_view name) {
  std::string key;
  for (const char c : name) {
    if (absl::ascii_isalnum(c) || !absl::ascii_isascii(c)) key += absl::ascii_tolower(c);
  }
  return key;
}

std::vector<std::size_t> column_ends_of_ruler(std::string_view line) {
  std::vector<std::size_t> ends;
  if (line.find_first_not_of("-= \t\r") != line.npos) return ends;
  for (std::string_view rest = line; !take_word(rest).empty();)
    ends.push_back(line.size() - rest.size());
  if (ends.size() < 2) ends.clear();
  return ends;
}

bool split_by_widths(std::string_view line, std::span<const std::size_t> ends,
                     std::vector<Cell>& cells) {
  cells.clear();
  std::size_t begin = 0;
  std::size_t excess = 0;
  for (std::size_t column = 0; column < ends.size(); ++column) {
    const std::size_t due = std::min(ends[column] + excess, line.size());
    std::size_t end = std::min(line.find(' ', due), line.size());
    if (column + 1 == ends.size() && !trim(line.substr(end)).empty()) end = line.size();
    excess += end - due;
    begin = std::min(begin, end);
    cells.push_back({line.substr(begin, end - begin)});
    begin = end + 1;
  }
  return excess == 0;
}

}  // namespace rasmine
