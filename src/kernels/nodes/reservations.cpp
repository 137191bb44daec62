#include "kernels/nodes/reservations.hpp"

#include <algorithm>

#include "kernels/nodes/host_list.hpp"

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

void LiveReservations::add(Reservation line) {
  std::erase_if(latest_, [&](const Reservation& old) {
    return old.name == line.name || old.end < line.logged;
  });
  if (!line.nodes.empty()) latest_.push_back(std::move(line));
  nodes_.clear();
}

bool LiveReservations::holds(std::string_view node, Micros time,
                             const LocationHierarchy& hierarchy) {
  nodes_.resize(latest_.size());
  for (std::size_t i = 0; i < latest_.size(); ++i) {
    if (time < latest_[i].start || time > latest_[i].end) continue;
    if (nodes_[i].empty()) {
      expand_host_list(latest_[i].nodes,
                       [&](std::string_view host) { nodes_[i].emplace(hierarchy.node_of(host)); });
    }
    if (latest_[i].nodes == "ALL" || nodes_[i].contains(node)) return true;
  }
  return false;
}

}  // namespace rasmine::nodes
