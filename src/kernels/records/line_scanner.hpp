#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace rasmine {

inline constexpr std::size_t kMostSeparators = 16;

struct ScannedLine {
  // Without its LF or CRLF.
  std::string_view text;
  // The line holds only ASCII from the space upwards, so it needs no repair.
  bool plain = false;
  // Counted up to the first that leads the line or follows another. Zero unless the line is plain.
  std::uint32_t separator_count = 0;
  // Zero, and then the offset after each counted separator. The scanner writes a little past them.
  std::array<std::uint32_t, kMostSeparators + 4> starts{};
};

struct ScanResult {
  std::size_t lines = 0;
  std::size_t bytes = 0;
};

// Fills `lines` from the front of `text`, noting where the first `wanted` separators of each line
// are. The last line needs no newline. Uses the widest vectors that the processor has.
ScanResult scan_lines(std::string_view text, char separator, std::uint32_t wanted,
                      std::span<ScannedLine> lines);

// Whether the text holds a comma or an opening bracket, as every host list does. This is asked of
// each record's location, so it compares 16 bytes at a time, in loads that may overlap.
[[gnu::always_inline]] inline bool has_list_marks(std::string_view text) {
  using Bytes = char __attribute__((vector_size(16)));
  using Halves = std::uint64_t __attribute__((vector_size(16)));
  const auto load = [text](auto value, std::size_t at) {
    std::memcpy(&value, text.data() + at, sizeof value);
    return value;
  };
  const auto marks_in = [](Halves halves) {
    const auto bytes = reinterpret_cast<Bytes>(halves);
    return reinterpret_cast<Halves>((bytes == ',') | (bytes == '['));
  };
  const std::size_t size = text.size();
  Halves marks;
  if (size >= 16) {
    marks = marks_in(load(Halves{}, 0)) | marks_in(load(Halves{}, size - 16));
    for (std::size_t at = 16; at + 16 < size; at += 16) marks |= marks_in(load(Halves{}, at));
  } else if (size >= 8) {
    marks = marks_in(Halves{load(std::uint64_t{}, 0), load(std::uint64_t{}, size - 8)});
  } else if (size >= 4) {
    marks = marks_in(Halves{load(std::uint32_t{}, 0), load(std::uint32_t{}, size - 4)});
  } else {
    return text.find_first_of(",[") != text.npos;
  }
  return (marks[0] | marks[1]) != 0;
}

}  // namespace rasmine
