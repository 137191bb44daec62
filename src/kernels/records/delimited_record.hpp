#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/records/blanks.hpp"

// CSV as RFC 4180 has it, with one mercy: a quote that is not closed at the end of a cell, within
// kLongestQuotedCellBytes, is an ordinary character. A stray quote thus spoils no later row.
namespace rasmine {

inline constexpr std::size_t kLongestQuotedCellBytes = 512 << 10;

// The length of the first record with its newline, or 0 if more text is needed to tell.
std::size_t delimited_record_length(std::string_view text, char delimiter, bool at_end);

struct Cell {
  // From one delimiter to the next.
  std::string_view written;
  bool quoted = false;

  // Without its padding and outer quotes.
  std::string_view text() const {
    const std::string_view bare = trim(written);
    return quoted ? trim(bare.substr(1, bare.size() - 2)) : bare;
  }
  // The same with each doubled quote made one, which may be in `buffer`.
  std::string_view unquoted(std::string& buffer) const;
};

// False if a cell opens a quote and no other quote follows.
bool split_cells(std::string_view record, std::string_view delimiter, std::vector<Cell>& cells);

// The form in which names of columns are compared: "Time_Stamp " is "timestamp".
std::string column_key(std::string_view name);

// Slurm's commands print a header, a ruler of dashes, and columns of fixed widths.
// Where each column of a ruler such as "---- ------" ends, in bytes. Empty for any other line.
std::vector<std::size_t> column_ends_of_ruler(std::string_view line);

// Gives a cell for each column. False if one is too wide, which moves those after it.
bool split_by_widths(std::string_view line, std::span<const std::size_t> ends,
                     std::vector<Cell>& cells);

// Slurm ends a value that it had to cut with a plus.
inline bool is_cut_off(const Cell& cell) {
  return cell.written.ends_with('+') && cell.text().size() == cell.written.size();
}

}  // namespace rasmine
