#include "stages/nodes/question_board.hpp"

#include "kernels/runs/periods.hpp"

namespace rasmine::stages {

QuestionBoard::QuestionBoard(mpi::Communicator& comm, const std::vector<NodeQuestion>& mine)
    : comm_(comm), questions_(comm.all_gather(mine)), answers_(questions_.size()) {
  for (std::size_t rank = 0; rank < questions_.size(); ++rank) {
    const std::span<const NodeQuestion> asked = questions_[rank];
    answers_[rank].assign(asked.size(), kLongAgo);
    for (std::size_t begin = 0, end = 0; begin < asked.size(); begin = end) {
      for (; end < asked.size() && asked[end].node_hash == asked[begin].node_hash; ++end) {
        periods_.push_back(asked[end].period);
      }
      OfNode& node = of_node_[asked[begin].node_hash];
      node.questions_ = asked.subspan(begin, end - begin);
      node.answers_ = std::span(answers_[rank]).subspan(begin, end - begin);
    }
  }
  periods_ = join_periods(std::move(periods_));
}

QuestionBoard::OfNode* QuestionBoard::find(std::uint64_t node_hash) {
  const auto found = of_node_.find(node_hash);
  return found == of_node_.end() ? nullptr : &found->second;
}

std::vector<Micros> QuestionBoard::collect() {
  if (periods_.empty()) return {};
  std::vector<Micros> best(questions_[comm_.rank()].size(), kLongAgo);
  for (const std::vector<Micros>& found : comm_.exchange(std::move(answers_))) {
    for (std::size_t i = 0; i < best.size(); ++i) best[i] = std::max(best[i], found[i]);
  }
  return best;
}

}  // namespace rasmine::stages
