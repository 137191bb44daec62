#include "mpi/broadcast_join.hpp"

#include <gtest/gtest.h>

#include <random>

#include "mpi/hash_sort.hpp"
#include "mpi/sorter.hpp"
#include "support/world.hpp"

namespace rasmine::dist {
namespace {

// The rows are the numbers below 1,000, and a query asks for the greatest multiple of a divisor.
TEST(BroadcastJoin, FindsTheGreatestAnswersInBatchesThatFit) {
  mpi::Communicator& comm = rasmine::testing::world();
  std::vector<std::int64_t> divisors;
  for (int i = 0; i < 300 && comm.rank() != 1; ++i) divisors.push_back(1 + 5 * i + comm.rank());
  for (const std::uint64_t memory : {std::uint64_t{8 << 10}, Runtime::kDefaultMemoryBytes}) {
    Runtime runtime(comm, memory);
    const mpi::Share share = share_of(comm, 999);
    const auto found = broadcast_join(runtime, divisors, -1, [&](auto queries, auto answers) {
      EXPECT_LE(queries.size_bytes(), runtime.batch_bytes());
      for (std::size_t i = 0; i < queries.size(); ++i) {
        for (std::uint64_t row = share.begin + 1; row <= share.end; ++row) {
          if (row % queries[i] == 0) answers[i] = static_cast<std::int64_t>(row);
        }
      }
    });
    std::vector<std::int64_t> expected;
    for (const std::int64_t one : divisors) expected.push_back(one > 999 ? -1 : 999 / one * one);
    EXPECT_EQ(found, expected);
  }
}

struct HashedRow {
  std::uint64_t hash = 0;
  std::uint64_t then = 0;
  std::uint64_t added = 0;

  bool operator==(const HashedRow&) const = default;
};

TEST(SortByHash, EqualsAStableSortForAnyRangeOfHashes) {
  std::mt19937_64 random(1);
  for (const int shift : {0, 1, 30, 60, 63}) {
    for (const std::uint64_t count : {0, 1, 2, 50, 5000}) {
      std::vector<HashedRow> rows;
      for (std::uint64_t i = 0; i < count; ++i)
        rows.push_back({~(mix_bits(random() % 700) >> shift), random() % 3, i});
      std::vector<HashedRow> expected = rows;
      sort_by<&HashedRow::hash, &HashedRow::then>(expected);
      sort_by_hash<&HashedRow::hash, &HashedRow::then>(rows);
      EXPECT_EQ(rows, expected);
    }
  }
}

}  // namespace
}  // namespace rasmine::dist
