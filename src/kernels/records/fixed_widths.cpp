#include "kernels/records/fixed_widths.hpp"

#include <algorithm>

namespace rasmine {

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
