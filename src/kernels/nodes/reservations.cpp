#include "kernels/nodes/reservations.hpp"

#include <algorithm>

namespace rasmine::nodes {

std::vector<Reservation> reservations_in_effect(std::vector<Reservation> lines) {
  std::ranges::sort(lines);
  std::vector<Reservation> kept;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    Reservation line = lines[i];
    if (i + 1 < lines.size() && lines[i + 1].name == line.name) {
      line.end = std::min(line.end, lines[i + 1].logged);
    }
    // An update shows the first start again.
    const bool is_update =
        i > 0 && lines[i - 1].name == line.name && lines[i - 1].end >= line.logged;
    if (is_update) line.start = std::max(line.start, line.logged);
    if (!line.nodes.empty() && line.start < line.end) kept.push_back(std::move(line));
  }
  return kept;
}

}  // namespace rasmine::nodes
