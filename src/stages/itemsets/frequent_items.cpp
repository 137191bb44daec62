#include "stages/itemsets/frequent_items.hpp"

#include <absl/container/flat_hash_map.h>

#include <utility>

#include "mpi/dataflow.hpp"

namespace rasmine::stages {
namespace {

using itemsets::ItemTally;

// Each item is summed by one rank, so that none has to hold every infrequent item.
std::vector<ItemTally> sum_owned_items(mpi::Communicator& comm, std::vector<ItemTally> tallies) {
  if (comm.size() == 1) return tallies;
  std::erase_if(tallies, [](const ItemTally& tally) { return tally.support == 0; });
  return dist::reduce_by_key(comm, std::move(tallies), &ItemTally::label,
                             [](ItemTally& sum, const ItemTally& more) {
                               sum.support += more.support;
                               sum.signature += more.signature;
                             });
}

std::vector<Item> find_codes(const LabelledTransactions& share, std::size_t items,
                             const std::vector<ItemTally>& frequent) {
  std::vector<Item> codes(items, itemsets::kInfrequent);
  absl::flat_hash_map<std::uint64_t, Item> code_of_large_label;
  for (Item code = 0; code < frequent.size(); ++code) {
    const std::uint64_t label = frequent[code].label;
    if (label >= LabelledTransactions::kOwnLabels) {
      code_of_large_label[label] = code;
    } else if (label < items) {
      codes[label] = code;
    }
  }
  for (Item item = LabelledTransactions::kOwnLabels; item < items; ++item) {
    const auto entry = code_of_large_label.find(share.label_of(item));
    if (entry != code_of_large_label.end()) codes[item] = entry->second;
  }
  return codes;
}

}  // namespace

std::vector<ItemTally> agree_on_frequent_items(mpi::Communicator& comm, LabelledTransactions& share,
                                               Support min_support) {
  std::vector<ItemTally> tallies = itemsets::tally_items(share.transactions, comm.rank());
  const std::size_t items = tallies.size();
  for (Item item = 0; item < items; ++item) tallies[item].label = share.label_of(item);
  tallies = sum_owned_items(comm, std::move(tallies));
  itemsets::keep_frequent_in_order(tallies, min_support);

  std::vector<std::vector<ItemTally>> sorted = comm.all_gather(std::exchange(tallies, {}));
  for (std::size_t step = 1; step < sorted.size(); step *= 2) {
    for (std::size_t left = 0; left + step < sorted.size(); left += 2 * step) {
      std::vector<ItemTally> merged(sorted[left].size() + sorted[left + step].size());
      std::ranges::merge(sorted[left], std::exchange(sorted[left + step], {}), merged.begin(),
                         itemsets::is_nearer_root);
      sorted[left] = std::move(merged);
    }
  }
  itemsets::recode(share.transactions, find_codes(share, items, sorted[0]));
  return std::move(sorted[0]);
}

}  // namespace rasmine::stages
