#include "mpi/dataflow.hpp"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "kernels/base/fields.hpp"
#include "support/world.hpp"

namespace rasmine::dist {
namespace {

struct NamedCount {
  std::string name;
  std::uint64_t count = 0;
  RASMINE_FIELDS(name, count)
};

TEST(Dataflow, ReducesAsOneRankWould) {
  mpi::Communicator& comm = rasmine::testing::world();
  std::mt19937 random(1);
  std::map<std::string, std::uint64_t> expected;
  std::vector<NamedCount> mine;
  const mpi::Share share = share_of(comm, 1000);
  for (std::uint64_t index = 0; index < 1000; ++index) {
    const NamedCount row{std::to_string(random() % 90), random() % 10};
    expected[row.name] += row.count;
    if (index >= share.begin && index < share.end) mine.push_back(row);
  }
  mine = reduce_by_key(
      comm, mine, [](const NamedCount& row) { return stable_hash(row.name); },
      [](NamedCount& sum, const NamedCount& more) { sum.count += more.count; });
  std::map<std::string, std::uint64_t> found;
  for (const NamedCount& row : concatenate(comm, mine)) {
    EXPECT_TRUE(found.emplace(row.name, row.count).second) << row.name;
  }
  EXPECT_EQ(found, expected);
}

void append_text(std::string& earlier, const std::string& later) {
  earlier += later;
}

TEST(Dataflow, ReduceAndScanKeepTheOrderOfRanks) {
  mpi::Communicator& comm = rasmine::testing::world();
  const std::string letters = "abcdefghijklmnopqrstuvwxyz";
  const std::string mine = letters.substr(comm.rank(), 1);
  EXPECT_EQ(all_reduce(comm, mine, append_text), letters.substr(0, comm.size()));
  EXPECT_EQ(exclusive_scan(comm, mine, append_text), letters.substr(0, comm.rank()));
}

TEST(Dataflow, ScatterGivesEachRankTheRootsRows) {
  mpi::Communicator& comm = rasmine::testing::world();
  const auto rows_for = [&](int rank) { return std::vector<int>(rank, rank + comm.rank()); };
  EXPECT_EQ(scatter<int>(comm, rows_for), std::vector<int>(comm.rank(), comm.rank()));
}

TEST(Dataflow, TopKIsTheStartOfTheSortedRows) {
  mpi::Communicator& comm = rasmine::testing::world();
  std::vector<int> all(100);
  std::iota(all.begin(), all.end(), 0);
  std::shuffle(all.begin(), all.end(), std::mt19937(2));
  const mpi::Share share = share_of(comm, all.size());
  const std::vector<int> mine(all.begin() + share.begin, all.begin() + share.end);
  const std::vector<int> top = top_k(comm, mine, 3, std::greater<>());
  if (comm.is_root()) {
    EXPECT_EQ(top, (std::vector{99, 98, 97}));
  }
}

}  // namespace
}  // namespace rasmine::dist
