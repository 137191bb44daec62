#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/predict/history/snapshot.hpp"

namespace rasmine::predict {

// Non-fatal types, sorted.
using Antecedent = std::vector<std::uint32_t>;

// The index of the shortest of the rising `windows` that reaches back `age`.
inline std::uint32_t shortest_window_for(Micros age, std::span<const Micros> windows) {
  return std::ranges::count_if(windows, [&](Micros window) { return window < age; });
}

// Finds which of many antecedents are present, in time that grows with the matches alone.
class AntecedentTrie {
 public:
  struct Match {
    std::uint32_t antecedent = 0;
    // Of the member that was seen longest ago.
    Micros age = 0;
    bool sighted = false;
  };

  // Returns the antecedent's number. They are given out in turn, and a known antecedent keeps its
  // own.
  std::uint32_t insert(const Antecedent& antecedent) {
    std::uint32_t node = 0;
    for (const std::uint32_t type : antecedent) {
      std::vector<Edge>& edges = nodes_[node].edges;
      const auto at = std::ranges::lower_bound(edges, type, {}, &Edge::type);
      if (at != edges.end() && at->type == type) {
        node = at->node;
        continue;
      }
      node = static_cast<std::uint32_t>(nodes_.size());
      edges.insert(at, {type, node});
      nodes_.emplace_back();
    }
    if (nodes_[node].antecedent == kNoAntecedent) nodes_[node].antecedent = size_++;
    return nodes_[node].antecedent;
  }
  std::size_t size() const { return size_; }

  // Those that match_sighted must be told of even when they are not sighted, with repeats.
  std::vector<std::uint32_t> types_of_longer_antecedents() const {
    std::vector<std::uint32_t> types;
    for (const TrieNode& node : nodes_) {
      for (const Edge& edge : node.edges) {
        if (&node != nodes_.data() || !nodes_[edge.node].edges.empty()) types.push_back(edge.type);
      }
    }
    return types;
  }

  // Visits each antecedent whose types were all seen within `window`. `recent` holds sightings or
  // precursors, by type.
  template <class Recent, class Visit>
  void match(const Recent& recent, Micros window, Visit&& visit) const {
    const auto end = std::to_address(std::end(recent));
    descend(nodes_[0], std::data(recent), end, end, window, {}, visit);
  }

  // Calls visit(antecedent, index of the shortest window that holds it) for the antecedents that
  // have a sighted type and fit in the last of `windows`.
  template <class Visit>
  void match_sighted(std::span<const RecentType> recent, std::span<const Micros> windows,
                     Visit visit) const {
    struct Classed {
      std::uint32_t type;
      std::uint32_t age;
      bool sighted;
    };
    absl::InlinedVector<Classed, 32> classed;
    std::size_t up_to_last_sighted = 0;
    for (const RecentType& seen : recent) {
      if (seen.fatal || seen.age > windows.back()) continue;
      classed.push_back({seen.type, shortest_window_for(seen.age, windows), seen.sighted});
      if (seen.sighted) up_to_last_sighted = classed.size();
    }
    const auto if_sighted = [&](const Match& found) {
      if (found.sighted) visit(found.antecedent, static_cast<std::size_t>(found.age));
    };
    const Classed* begin = classed.data();
    descend(nodes_[0], begin, begin + up_to_last_sighted, begin + classed.size(), kNever, {},
            if_sighted);
  }

 private:
  static constexpr std::uint32_t kNoAntecedent = 0xffffffff;
  static constexpr std::ptrdiff_t kMostEdgesToScan = 64;

  struct Edge {
    std::uint32_t type = 0;
    std::uint32_t node = 0;
  };
  struct TrieNode {
    std::vector<Edge> edges;
    std::uint32_t antecedent = kNoAntecedent;
  };

  // Until a match has a sighted type, it goes no further than `early_end`.
  template <class Seen, class Visit>
  void descend(const TrieNode& node, const Seen* seen, const Seen* early_end, const Seen* end,
               Micros window, Match so_far, Visit& visit) const {
    auto edge = node.edges.begin();
    for (const Seen* stop = so_far.sighted ? end : early_end; seen < stop; ++seen) {
      if (node.edges.end() - edge > kMostEdgesToScan)
        edge = std::ranges::lower_bound(edge, node.edges.end(), seen->type, {}, &Edge::type);
      while (edge != node.edges.end() && edge->type < seen->type) ++edge;
      if (edge == node.edges.end()) return;
      if (edge->type != seen->type || seen->age > window) continue;
      const TrieNode& child = nodes_[edge->node];
      const Match found{child.antecedent, std::max<Micros>(so_far.age, seen->age),
                        so_far.sighted || seen->sighted};
      if (found.antecedent != kNoAntecedent) visit(found);
      if (!child.edges.empty()) descend(child, seen + 1, early_end, end, window, found, visit);
    }
  }

  std::vector<TrieNode> nodes_{1};
  std::uint32_t size_ = 0;
};

}  // namespace rasmine::predict
