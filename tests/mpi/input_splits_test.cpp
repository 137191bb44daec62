#include "mpi/input_splits.hpp"

#include <gtest/gtest.h>

namespace rasmine::dist {
namespace {

TEST(InputSplits, CoverEachFileOnceInRankOrderAndBalanceTheRanks) {
  const std::vector<std::uint64_t> sizes{9'000'000, 0, 100'000, 4'000'000, 70'000};
  const std::vector<std::uint64_t> divisible{1, 0, 0, 1, 0};
  for (const int ranks : {1, 3, 64}) {
    std::vector<std::uint64_t> covered(sizes.size());
    for (int rank = 0; rank < ranks; ++rank) {
      std::uint64_t load = 0;
      for (const auto& [file, bytes] : input_splits(sizes, divisible, rank, ranks)) {
        EXPECT_EQ(bytes.has_value(), divisible[file] != 0);
        const mpi::Share share = bytes.value_or(mpi::Share{0, sizes[file]});
        EXPECT_EQ(share.begin, covered[file]);
        covered[file] = share.end;
        load += share.size();
      }
      EXPECT_LE(load, 13'170'000 / ranks + kSmallestSplitBytes);
    }
    EXPECT_EQ(covered, sizes);
  }
}

}  // namespace
}  // namespace rasmine::dist
