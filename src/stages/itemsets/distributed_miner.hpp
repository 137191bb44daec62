#pragma once

#include <cstdint>
#include <functional>

#include "kernels/itemsets/big_count.hpp"
#include "kernels/itemsets/mining_options.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// The most that a rank's share of the transactions may take.
inline std::uint64_t share_budget_bytes(const Context& context) {
  return 2 * context.batch_bytes();
}

using ListItemset = std::function<void(std::span<const std::uint64_t> labels, Support support)>;

// Collective. Mines the transactions of all ranks' shares together, and gives the number of sets.
// Unless `list` is empty, the root calls it for each set, in lexicographic order. Up to `team_size`
// ranks of one host hold the same paths, and share their tasks as they go.
//
// Throws TooManyItemsets past the options' cap, or if a rank's sets outgrow its memory.
BigCount mine_across_ranks(Context& context, LabelledTransactions share,
                           const MiningOptions& options, const ListItemset& list,
                           int team_size = 4);

}  // namespace rasmine::stages
