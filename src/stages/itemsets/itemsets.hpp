#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

#include "kernels/base/fields.hpp"
#include "kernels/itemsets/mining_options.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

inline constexpr std::uint64_t kMostListedItemsets = 10'000'000;
// A store's sets are sorted on the root, for people to read.
inline constexpr std::uint64_t kMostListedSetsOfTypes = 100'000;
inline constexpr Micros kUsualItemsetWindow = 10 * kMinute;

struct ItemsetsRequest {
  std::string path;
  MinSupport min_support;
  ItemsetKind kind = ItemsetKind::kAll;
  std::uint64_t max_length = MiningOptions::kNoLimit;
  std::uint64_t max_itemsets = MiningOptions::kNoLimit;
  // These two are for a store.
  Micros window = 0;
  std::string scope;
};

struct ItemsetsSummary {
  // In digits, since the number may not fit in 64 bits.
  std::string itemsets;
  ItemsetKind kind = ItemsetKind::kAll;
  std::uint64_t transactions = 0;
  Support min_support = 0;
  RASMINE_FIELDS(itemsets, kind, transactions, min_support)
};

// Mines a FIMI file, or the message types of a store if the path is a folder. The root writes the
// sets to `listing`; without one they are only counted.
ItemsetsSummary mine_path(Context& context, const ItemsetsRequest& request, std::FILE* listing);

}  // namespace rasmine::stages
