#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "kernels/records/delimited_record.hpp"

// Tables as Slurm's commands print them: a header, a ruler of dashes, and columns of fixed widths.
namespace rasmine {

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
