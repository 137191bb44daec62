#pragma once

#include <functional>
#include <span>
#include <type_traits>
#include <vector>

#include "mpi/dataflow.hpp"

namespace rasmine::dist {

// Collective. Has the rank that owns each row's key call answer(row), and gives the answers in the
// order of `rows`. An owner sees rows in the order of their senders, and then as each has them, so
// it can keep state for its keys. Rows and answers are plain values.
template <class Row, class Answer>
auto ask_owners(mpi::Communicator& comm, const std::vector<Row>& rows, const auto& key_of,
                const Answer& answer) {
  using Reply = std::invoke_result_t<Answer, const Row&>;
  std::vector<int> owners;
  std::vector<std::vector<Row>> asked(comm.size());
  for (const Row& row : rows) {
    asked[owners.emplace_back(owner_of(comm, std::invoke(key_of, row)))].push_back(row);
  }
  std::vector<std::vector<Reply>> replies;
  for (const std::vector<Row>& of_rank : comm.exchange(std::move(asked))) {
    std::ranges::transform(of_rank, std::back_inserter(replies.emplace_back()), std::cref(answer));
  }
  replies = comm.exchange(std::move(replies));
  std::vector<std::size_t> taken(comm.size());
  std::vector<Reply> in_order;
  in_order.reserve(rows.size());
  for (const int owner : owners) in_order.push_back(replies[owner][taken[owner]++]);
  return in_order;
}

}  // namespace rasmine::dist
