#include "mpi/tasks.hpp"

#include <gtest/gtest.h>

#include "support/world.hpp"

namespace rasmine::dist {
namespace {

TEST(Tasks, RowsReachTheirOwnersAndComeBack) {
  mpi::Communicator& comm = rasmine::testing::world();
  for (const int tasks : {0, 2, 9}) {
    std::vector<std::vector<int>> mine;
    for (int task = 0; task < tasks; ++task) mine.emplace_back(task, comm.rank() + 1);
    const auto received = send_to_owners(comm, mine);
    const auto sums = run_tasks(comm, owners_in_turn(comm, tasks), [&](std::size_t task) {
      const std::vector<int> all = flattened(received[task]);
      return std::reduce(all.begin(), all.end());
    });
    ASSERT_EQ(std::ssize(sums), tasks);
    for (int task = 0; task < tasks; ++task)
      EXPECT_EQ(sums[task], task * comm.size() * (comm.size() + 1) / 2);
    EXPECT_EQ(send_from_owners(comm, received), mine);
  }
}

TEST(Rebalance, EvensOutTheCostAndKeepsTheOrder) {
  mpi::Communicator& comm = rasmine::testing::world();
  std::vector<int> all(1000);
  std::iota(all.begin(), all.end(), 1);
  const std::vector<int> mine =
      rebalance(comm, comm.is_root() ? all : std::vector<int>(), std::identity());
  EXPECT_NEAR(std::reduce(mine.begin(), mine.end()), 500'500.0 / comm.size(), 1000);
  EXPECT_EQ(concatenate(comm, mine), all);
}

}  // namespace
}  // namespace rasmine::dist
