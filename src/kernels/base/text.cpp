#include "kernels/base/text.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "kernels/base/error.hpp"

namespace rasmine {
namespace {

bool is_continuation(char byte) {
  return (byte & 0xC0) == 0x80;
}

// The length of the character at the front, or 0 if it is not valid UTF-8.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < length || !std::all_of(&text[1], &text[0] + length, is_continuation)) return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool no_character = (lead == 0xED && second >= 0xA0) || (lead == 0xF4 && second >= 0x90);
  return overlong || no_character ? 0 : length;
}

// Of one valid character.
std::uint32_t code_point(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character[0]);
  std::uint32_t code = character.size() == 1 ? lead : lead & (0x7FU >> character.size());
  for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3F);
  return code;
}

// Beyond Latin-1: those that change the direction of text, and the separators of lines.
bool steers_layout(std::uint32_t code) {
  return code == 0x061C || code == 0x200E || code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x206F);
}

}  // namespace

bool is_utf8(std::string_view text) {
  return simdjson::validate_utf8(text.data(), text.size());
}

void append_as_utf8(std::string_view text, std::string& out) {
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length == 0) {
      const auto byte = static_cast<unsigned char>(text[0]);
      out += static_cast<char>(0xC0 | (byte >> 6));
      out += static_cast<char>(0x80 | (byte & 0x3F));
    }
    out.append(text.substr(0, length));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

std::string to_utf8(std::string_view text) {
  std::string out;
  append_as_utf8(text, out);
  return out;
}

std::string printable(std::string_view text, std::string_view kept) {
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  const std::string valid = to_utf8(text);
  std::string out;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::string_view character = rest.substr(0, character_length(rest));
    rest.remove_prefix(character.size());
    const std::uint32_t code = code_point(character);
    const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    if (is_control && kept.find(character) == std::string_view::npos) {
      out += fmt::format("\\x{:02x}", code);
    } else if (steers_layout(code)) {
      out += fmt::format("\\u{:04x}", code);
    } else {
      out += character;
    }
  }
  return out;
}

std::string abbreviated(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return std::string(text);
  while (most_bytes > 0 && is_continuation(text[most_bytes])) --most_bytes;
  return std::string(text.substr(0, most_bytes)) + "...";
}

std::string format_count(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string format_tenths(double value) {
  const auto tenths = static_cast<std::uint64_t>(std::llround(value * 10));
  return fmt::format("{}.{}", format_count(tenths / 10), tenths % 10);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::string_view kPrefixes = "kMGTPE";
  double amount = static_cast<double>(bytes) / 1000;
  std::size_t prefix = 0;
  for (; amount >= 1000; ++prefix) amount /= 1000;
  return fmt::format("{:.1f} {}B", amount, kPrefixes[prefix]);
}

std::uint64_t parse_bytes(std::string_view text) {
  const char* const end = text.data() + text.size();
  double amount = 0;
  const auto [rest, error] = std::from_chars(text.data(), end, amount, std::chars_format::fixed);
  const std::string upper = absl::AsciiStrToUpper({rest, static_cast<std::size_t>(end - rest)});
  const auto unit = absl::StripSuffix(absl::StripSuffix(upper, "IB"), "B");
  const std::size_t power = unit.empty() ? 0 : std::string_view(" KMGT").find(unit[0]);
  if (error != std::errc() || unit.size() > 1 || power > 4 || !(amount > 0) ||
      std::ldexp(amount, 10 * static_cast<int>(power)) > 0x1p60) {
    throw InputError(fmt::format("'{}' is not a size such as 256M or 2G", text));
  }
  return static_cast<std::uint64_t>(std::ldexp(amount, 10 * static_cast<int>(power)));
}

}  // namespace rasmine
