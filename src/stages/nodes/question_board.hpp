#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "kernels/base/time.hpp"
#include "mpi/communicator.hpp"

namespace rasmine::stages {

struct NodeQuestion {
  std::uint64_t node_hash = 0;
  Period period;
  bool is_open = false;
};

// Shows every rank the questions of all, at 32 bytes each, and brings back the greatest answer that
// any rank finds to each. A node's questions are one rank's, and follow each other in order.
class QuestionBoard {
 public:
  // Collective.
  QuestionBoard(mpi::Communicator& comm, const std::vector<NodeQuestion>& mine);

  // When anything is asked, sorted and disjoint.
  const std::vector<Period>& periods() const { return periods_; }

  class OfNode {
   public:
    // Gives value(question) as an answer to each question whose period overlaps `time`.
    void answer(Period time, const auto& value) {
      auto question = first_from(time.first);
      for (; question != questions_.end() && question->period.first <= time.last; ++question) {
        Micros& best = answers_[question - questions_.begin()];
        best = std::max<Micros>(best, value(*question));
      }
    }

    // The time between the questions that end before `time` and the next. It may be empty.
    Period gap_at(Micros time) const {
      const auto next = first_from(time);
      return {next == questions_.begin() ? kLongAgo : std::prev(next)->period.last + 1,
              next == questions_.end() ? kNever : next->period.first - 1};
    }

   private:
    friend class QuestionBoard;
    std::span<const NodeQuestion>::iterator first_from(Micros time) const {
      return std::ranges::partition_point(
          questions_, [&](const NodeQuestion& asked) { return asked.period.last < time; });
    }

    std::span<const NodeQuestion> questions_;
    std::span<Micros> answers_;
  };
  // Null if nothing is asked of that node.
  OfNode* find(std::uint64_t node_hash);

  // Collective. For each of this rank's questions, its answer or kLongAgo.
  std::vector<Micros> collect();

 private:
  mpi::Communicator& comm_;
  // By the rank that asked.
  std::vector<std::vector<NodeQuestion>> questions_;
  std::vector<std::vector<Micros>> answers_;
  absl::flat_hash_map<std::uint64_t, OfNode> of_node_;
  std::vector<Period> periods_;
};

}  // namespace rasmine::stages
