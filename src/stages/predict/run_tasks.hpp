#pragma once

#include <boost/serialization/array.hpp>
#include <boost/serialization/map.hpp>
#include <utility>
#include <vector>

#include "mpi/dataflow.hpp"

namespace rasmine::stages {

// Collective: runs each task on its owner, and gives all results to every rank.
template <class Run>
auto run_tasks(mpi::Communicator& comm, const std::vector<int>& owners, Run run) {
  using Result = decltype(run(std::size_t{}));
  std::vector<Result> mine;
  for (std::size_t task = 0; task < owners.size(); ++task) {
    if (owners[task] == comm.rank()) mine.push_back(run(task));
  }
  std::vector<Result> by_rank = dist::concatenate(comm, std::move(mine));
  std::vector<Result> results(owners.size());
  auto next = by_rank.begin();
  for (int rank = 0; rank < comm.size(); ++rank) {
    for (std::size_t task = 0; task < owners.size(); ++task) {
      if (owners[task] == rank) results[task] = std::move(*next++);
    }
  }
  return results;
}

}  // namespace rasmine::stages
