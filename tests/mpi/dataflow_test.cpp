#include "mpi/dataflow.hpp"

#include <gtest/gtest.h>

#include <map>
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

}  // namespace
}  // namespace rasmine::dist
