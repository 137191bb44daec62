#include "stages/itemsets/distributed_miner.hpp"

#include <gtest/gtest.h>

#include "kernels/itemsets/fp_growth.hpp"
#include "kernels/itemsets/plain_miner.hpp"
#include "support/world.hpp"

namespace rasmine::stages {
namespace {

using testing::world;

Transactions own_share(const Transactions& all) {
  Transactions share;
  for (std::size_t index = world().rank(); index < all.size(); index += world().size()) {
    share.add(all[index], all.weights[index]);
  }
  return share;
}

Transactions mine_alone(const Transactions& transactions, const MiningOptions& options) {
  testing::SupportOfSet found;
  find_itemsets(transactions, options, [&](std::span<const Item> items, Support support) {
    found[{items.begin(), items.end()}] = support;
  });
  Transactions sorted;
  for (const auto& [items, support] : found) sorted.add(items, support);
  return sorted;
}

void expect_list_of_one_rank(const Transactions& all, const MiningOptions& options) {
  Context context{world()};
  Transactions listed;
  mine_across_ranks(context, {own_share(all), {}}, options,
                    [&](std::span<const std::uint64_t> labels, Support support) {
                      listed.items.insert(listed.items.end(), labels.begin(), labels.end());
                      listed.end_set(support);
                    });
  EXPECT_EQ(listed, world().is_root() ? mine_alone(all, options) : Transactions());
}

TEST(DistributedMiner, ListsWhatOneRankFinds) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const auto [all, options] = testing::random_mining_case(seed);
    SCOPED_TRACE(seed);
    expect_list_of_one_rank(all, options);
  }
}

TEST(DistributedMiner, CountsAlikeWithAnyTeams) {
  Context context{world()};
  for (std::uint64_t seed = 0; seed < 36; ++seed) {
    const auto [all, options] = testing::random_mining_case(seed);
    const int team_size = static_cast<int>(1 + seed % 3);
    EXPECT_EQ(
        mine_across_ranks(context, {own_share(all), {}}, options, nullptr, team_size).to_string(),
        count_itemsets(all, options).to_string())
        << seed;
  }
}

TEST(DistributedMiner, WorksInRoundsWhenMemoryIsShort) {
  Random random(5);
  Transactions all;
  for (int index = 0; index < 3000; ++index) {
    std::vector<Item> items(6);
    for (Item& item : items) item = random.below(150);
    all.add(items);
  }
  Context context{world(), all.memory_bytes()};
  for (const ItemsetKind kind : {ItemsetKind::kAll, ItemsetKind::kClosed}) {
    const MiningOptions options{.min_support = 2, .kind = kind};
    EXPECT_EQ(mine_across_ranks(context, {own_share(all), {}}, options, nullptr, 2).to_string(),
              count_itemsets(all, options).to_string());
  }
}

TEST(DistributedMiner, ListsInOrderWhenItemsNeedTwoBytes) {
  Random random(7);
  Transactions all;
  for (int index = 0; index < 1000; ++index) {
    std::vector<Item> items(5);
    for (Item& item : items) item = random.below(700);
    all.add(items);
  }
  expect_list_of_one_rank(all, {.min_support = 1});
}

}  // namespace
}  // namespace rasmine::stages
