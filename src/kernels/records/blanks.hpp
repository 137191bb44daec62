#pragma once

#include <algorithm>
#include <string_view>

namespace rasmine {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

// A crash leaves NULs in a file, and a printer's listing has form feeds.
constexpr bool is_trimmed(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r') || c == '\0';
}

constexpr std::string_view trim_front(std::string_view text) {
  while (!text.empty() && is_trimmed(text.front())) text.remove_prefix(1);
  return text;
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_trimmed(text.back())) text.remove_suffix(1);
  return trim_front(text);
}

// Removes the first word, and the blanks before it, from `text`.
constexpr std::string_view take_word(std::string_view& text) {
  text = trim_front(text);
  std::size_t length = 0;
  while (length < text.size() && !is_blank(text[length])) ++length;
  const std::string_view word = text.substr(0, length);
  text.remove_prefix(length);
  return word;
}

// Takes the text before the first of `separators`, and that separator.
constexpr std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::size_t end =
      separators.size() == 1 ? text.find(separators[0]) : text.find_first_of(separators);
  const std::string_view part = text.substr(0, end);
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

}  // namespace rasmine
