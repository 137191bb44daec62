#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "mpi/partition.hpp"

namespace rasmine::dist {

inline constexpr std::uint64_t kSmallestSplitBytes = 32 << 10;

// What one rank reads of one file.
struct InputSplit {
  std::size_t file = 0;
  // None for the whole file.
  std::optional<mpi::Share> bytes{};
};

// The splits of one rank. Whole files are dealt first, and ranges of the `divisible` ones then fill
// each rank up to the mean, so a file's ranges are in the order of their ranks. Empty files are
// left out.
inline std::vector<InputSplit> input_splits(std::span<const std::uint64_t> sizes,
                                            std::span<const std::uint64_t> divisible, int rank,
                                            int ranks) {
  std::vector<double> costs;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    costs.push_back(divisible[i] != 0 ? 0 : static_cast<double>(sizes[i]));
  }
  const std::vector<int> owners = mpi::deal_by_cost(costs, ranks);
  std::vector<std::uint64_t> loads(ranks);
  for (std::size_t i = 0; i < sizes.size(); ++i)
    loads[owners[i]] += divisible[i] != 0 ? 0 : sizes[i];

  const std::uint64_t mean = std::reduce(sizes.begin(), sizes.end()) / ranks + 1;
  std::vector<InputSplit> splits;
  int taker = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (divisible[i] == 0 && sizes[i] > 0 && owners[i] == rank) splits.push_back({i});
    for (std::uint64_t begin = 0, end = 0; divisible[i] != 0 && begin < sizes[i]; begin = end) {
      while (loads[taker] >= mean) ++taker;
      end = std::min(sizes[i], begin + std::max(mean - loads[taker], kSmallestSplitBytes));
      loads[taker] += end - begin;
      if (taker == rank) splits.push_back({i, mpi::Share{begin, end}});
    }
  }
  return splits;
}

}  // namespace rasmine::dist
