#include "kernels/itemsets/fp_growth.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "kernels/itemsets/item_order.hpp"
#include "kernels/itemsets/list_miner.hpp"

namespace rasmine {
namespace {

using namespace itemsets;

BigCount grow_every_item(Transactions transactions, const MiningOptions& options,
                         ItemsetCallback callback) {
  if (options.min_support == 0) throw std::invalid_argument("the minimum support must be positive");
  if (options.max_length == 0) return {};
  std::vector<ItemTally> tallies = tally_items(transactions, 0);
  std::vector<Item> codes(tallies.size(), kInfrequent);
  keep_frequent_in_order(tallies, options.min_support);
  std::vector<Item> names;
  for (const ItemTally& tally : tallies) {
    codes[tally.label] = static_cast<Item>(names.size());
    names.push_back(static_cast<Item>(tally.label));
  }
  recode(transactions, codes);

  Search search(options, std::move(callback));
  // Growing an item reads all its transactions, which single items do not need.
  if (options.max_length == 1 && options.kind == ItemsetKind::kAll) {
    for (const ItemTally& tally : tallies) {
      search.chosen = {static_cast<Item>(tally.label)};
      search.report(tally.support, false);
    }
    return search.found();
  }
  MaskMiner mask_miner(search);
  ListMiner miner(search, mask_miner);
  miner.load(std::move(transactions), std::move(names));
  miner.grow(0, static_cast<Item>(tallies.size()));
  return search.found();
}

}  // namespace

void find_itemsets(Transactions transactions, const MiningOptions& options,
                   const ItemsetCallback& callback) {
  std::vector<Item> sorted;
  grow_every_item(std::move(transactions), options,
                  [&](std::span<const Item> items, Support support) {
                    sorted.assign(items.begin(), items.end());
                    std::ranges::sort(sorted);
                    callback(sorted, support);
                  });
}

BigCount count_itemsets(Transactions transactions, const MiningOptions& options) {
  return grow_every_item(std::move(transactions), options, nullptr);
}

bool has_more_itemsets(Transactions transactions, MiningOptions options, std::uint64_t most) {
  options.max_itemsets = most;
  try {
    return count_itemsets(std::move(transactions), options).exceeds(most);
  } catch (const TooManyItemsets&) {
    return true;
  }
}

}  // namespace rasmine
