#pragma once

#include "kernels/itemsets/big_count.hpp"
#include "kernels/itemsets/mining_options.hpp"
#include "kernels/itemsets/transactions.hpp"

namespace rasmine {

// Calls back once for each non-empty frequent set, with its items in ascending order. The order of
// the sets depends on that of the transactions. Throws TooManyItemsets.
void find_itemsets(Transactions transactions, const MiningOptions& options,
                   const ItemsetCallback& callback);

// How many sets find_itemsets would give, found far faster.
BigCount count_itemsets(Transactions transactions, const MiningOptions& options);

// Whether there are more than `most`. It stops as soon as that is plain.
bool has_more_itemsets(Transactions transactions, MiningOptions options, std::uint64_t most);

}  // namespace rasmine
