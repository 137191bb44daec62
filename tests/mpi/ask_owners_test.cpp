#include "mpi/ask_owners.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "support/world.hpp"

namespace rasmine::dist {
namespace {

TEST(AskOwners, AnswersAsOneRankWouldInTheOrderOfAllRows) {
  mpi::Communicator& comm = rasmine::testing::world();
  for (const std::uint64_t count : {0, 2, 1000}) {
    std::mt19937 random(1);
    std::map<std::uint64_t, int> seen_by_all;
    std::vector<std::uint64_t> keys;
    std::vector<int> expected;
    const mpi::Share share = share_of(comm, count);
    for (std::uint64_t index = 0; index < count; ++index) {
      const std::uint64_t key = random() % 40;
      const int before = seen_by_all[key]++;
      if (index < share.begin || index >= share.end) continue;
      keys.push_back(key);
      expected.push_back(before);
    }
    std::map<std::uint64_t, int> seen;
    EXPECT_EQ(ask_owners(comm, keys, std::identity(), [&](auto key) { return seen[key]++; }),
              expected);
  }
}

}  // namespace
}  // namespace rasmine::dist
