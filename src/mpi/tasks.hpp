#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "mpi/dataflow.hpp"

// Operators for a few large tasks, such as models to fit, which a hash would deal out unevenly.
// All are collective.
namespace rasmine::dist {

// Runs each task on its owner, and gives all results to every rank.
auto run_tasks(mpi::Communicator& comm, const std::vector<int>& owners, const auto& run) {
  std::vector<decltype(run(std::size_t{}))> mine;
  for (std::size_t task = 0; task < owners.size(); ++task) {
    if (owners[task] == comm.rank()) mine.push_back(run(task));
  }
  std::vector<std::size_t> order(owners.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t task) { return owners[task]; });
  auto by_rank = concatenate(comm, std::move(mine));
  decltype(by_rank) results(owners.size());
  for (std::size_t i = 0; i < order.size(); ++i) results[order[i]] = std::move(by_rank[i]);
  return results;
}

// The owners that the two operators below assume: the ranks take the tasks in turn.
inline std::vector<int> owners_in_turn(const mpi::Communicator& comm, std::size_t tasks) {
  std::vector<int> owners(tasks);
  for (std::size_t task = 0; task < tasks; ++task) owners[task] = task % comm.size();
  return owners;
}

// A task's plain rows, by the rank that they are from or for. Empty on all but its owner.
template <class Row>
using RowsByRank = std::vector<std::vector<Row>>;

// Brings each task's rows to its owner.
template <class Row>
std::vector<RowsByRank<Row>> send_to_owners(mpi::Communicator& comm,
                                            std::vector<std::vector<Row>> by_task) {
  std::vector<RowsByRank<Row>> received(by_task.size());
  for (std::size_t first = 0; first < by_task.size(); first += comm.size()) {
    RowsByRank<Row> rows(comm.size());
    for (std::size_t rank = 0; rank < rows.size() && first + rank < by_task.size(); ++rank)
      rows[rank] = std::move(by_task[first + rank]);
    rows = comm.exchange(std::move(rows));
    if (first + comm.rank() < by_task.size()) received[first + comm.rank()] = std::move(rows);
  }
  return received;
}

// The way back. Gives this rank's rows of each task.
template <class Row>
std::vector<std::vector<Row>> send_from_owners(mpi::Communicator& comm,
                                               std::vector<RowsByRank<Row>> by_task) {
  std::vector<std::vector<Row>> received;
  for (std::size_t first = 0; first < by_task.size(); first += comm.size()) {
    RowsByRank<Row> rows;
    if (first + comm.rank() < by_task.size()) rows = std::move(by_task[first + comm.rank()]);
    rows.resize(comm.size());
    std::ranges::move(comm.exchange(std::move(rows)), std::back_inserter(received));
  }
  received.resize(by_task.size());
  return received;
}

// Moves rows to neighbouring ranks until all have about the same cost. Their order stays.
template <class Row>
std::vector<Row> rebalance(mpi::Communicator& comm, std::vector<Row> rows, const auto& cost_of) {
  if (comm.size() == 1) return rows;
  std::vector<std::uint64_t> costs;
  for (const Row& row : rows) costs.push_back(std::max<std::uint64_t>(cost_of(row), 1));
  const auto totals = comm.all_gather_value(std::reduce(costs.begin(), costs.end()));
  const std::uint64_t total = std::reduce(totals.begin(), totals.end());
  std::uint64_t before = std::reduce(totals.begin(), totals.begin() + comm.rank());
  RowsByRank<Row> outgoing(comm.size());
  for (std::size_t i = 0; i < rows.size(); before += costs[i++])
    outgoing[(before + costs[i] / 2) * comm.size() / total].push_back(std::move(rows[i]));
  return exchange(comm, std::move(outgoing));
}

}  // namespace rasmine::dist
