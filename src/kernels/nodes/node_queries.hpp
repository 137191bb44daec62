#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "kernels/nodes/node_record.hpp"

// Routine records and jobs are too many to bring to each node. Queries say what to look up in them.
namespace rasmine::nodes {

struct NodeQuery {
  // Of several answers the greatest counts.
  enum Kind : std::uint8_t {
    // The node's latest record of its own in the period.
    kLastAlive,
    // The latest end of a job that ran on the node in the period.
    kLastJobEnd,
    // The earliest start of a job on the node in the period, negated.
    kNextJobStart,
  };

  Kind kind = kLastAlive;
  // The record that gets the answer.
  std::size_t record = 0;
  Period period;
  // Nothing shows that the node was empty or back since, so a job with no end may still run on it.
  bool is_open = false;
  std::uint64_t node_hash = 0;
};

// Takes one node's records in order. The queries are in order of kind, and within a kind their
// starts and ends never go back. `run_gap` is the longest gap within a run.
std::vector<NodeQuery> make_queries(std::span<const NodeRecord> records, Micros run_gap,
                                    bool about_jobs);

// `answer` is kLongAgo if nothing was found.
void note_answer(const NodeQuery& query, Micros answer, std::span<NodeRecord> records);

// Finds the queries of a node and a time.
class QueryIndex {
 public:
  static constexpr std::uint32_t kNoNode = UINT32_MAX;

  // Each node's queries follow each other, as make_queries gave them.
  QueryIndex(std::span<const NodeQuery> queries, std::span<Micros> answers);

  // The node's number, which depends only on the queries, or kNoNode if it has none.
  std::uint32_t find(std::uint64_t node_hash) const;

  // Gives value(query) as an answer to each of the node's queries whose period overlaps `time`.
  void answer(std::uint32_t node, NodeQuery::Kind kind, Period time, const auto& value) {
    for (const NodeQuery& query : ending_from(node, kind, time.first)) {
      if (query.period.first > time.last) break;
      Micros& best = answers_[&query - queries_.data()];
      best = std::max<Micros>(best, value(query));
    }
  }

  // The node's queries that do not end before `time`.
  std::span<const NodeQuery> ending_from(std::uint32_t node, NodeQuery::Kind kind,
                                         Micros time) const {
    const std::span<const NodeQuery> all = of_node_[node][kind];
    return {std::ranges::lower_bound(all, time, {}, [](auto& one) { return one.period.last; }),
            all.end()};
  }

 private:
  std::span<const NodeQuery> queries_;
  std::span<Micros> answers_;
  absl::flat_hash_map<std::uint64_t, std::uint32_t> number_of_hash_;
  // By kind.
  std::vector<std::array<std::span<const NodeQuery>, 3>> of_node_;
};

}  // namespace rasmine::nodes
