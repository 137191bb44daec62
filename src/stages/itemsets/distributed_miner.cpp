#include "stages/itemsets/distributed_miner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "kernels/base/text.hpp"
#include "kernels/itemsets/item_order.hpp"
#include "kernels/itemsets/list_miner.hpp"
#include "mpi/sorter.hpp"
#include "stages/itemsets/path_shuffle.hpp"

namespace rasmine::stages {
namespace {

using namespace itemsets;

std::vector<Item> find_codes(const LabelledTransactions& share, std::size_t items,
                             const std::vector<ItemTally>& frequent) {
  std::vector<Item> codes(items, kInfrequent);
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

// The frequent items of all shares, in tree order and the same on every rank. The share's items are
// replaced by their places in that order.
std::vector<ItemTally> agree_on_frequent_items(mpi::Communicator& comm, LabelledTransactions& share,
                                               Support min_support) {
  std::vector<ItemTally> tallies = tally_items(share.transactions, comm.rank());
  const std::size_t items = tallies.size();
  for (Item item = 0; item < items; ++item) tallies[item].label = share.label_of(item);
  if (comm.size() > 1) {
    // Each item is summed by one rank, so that none has to hold every infrequent item.
    std::erase_if(tallies, [](const ItemTally& tally) { return tally.support == 0; });
    tallies = dist::reduce_by_key(comm, std::move(tallies), &ItemTally::label,
                                  [](ItemTally& sum, const ItemTally& more) {
                                    sum.support += more.support;
                                    sum.signature += more.signature;
                                  });
  }
  keep_frequent_in_order(tallies, min_support);
  tallies = dist::all_reduce(comm, std::move(tallies), [](auto& earlier, const auto& later) {
    const auto middle = earlier.insert(earlier.end(), later.begin(), later.end());
    std::ranges::inplace_merge(earlier, middle, is_nearer_root);
  });
  recode(share.transactions, find_codes(share, items, tallies));
  return tallies;
}

// The sets that the ranks have found.
class FoundSets {
 public:
  FoundSets(Context& context, const std::vector<ItemTally>& items)
      : context_(context),
        sorter_(context),
        names_(items.size()),
        bytes_per_item_((std::bit_width(items.size()) + 7) / 8) {
    std::vector<std::pair<std::uint64_t, Item>> by_label;
    for (Item code = 0; code < items.size(); ++code) by_label.emplace_back(items[code].label, code);
    std::ranges::sort(by_label);
    for (const auto& [label, code] : by_label) {
      names_[code] = static_cast<Item>(labels_.size());
      labels_.push_back(label);
    }
  }

  // For each item, in tree order, the place of its label among the sorted labels.
  const std::vector<Item>& names() const { return names_; }

  void add(std::span<const Item> names, Support support) {
    sorted_.assign(names.begin(), names.end());
    std::ranges::sort(sorted_);
    Row row{{}, support};
    for (const Item name : sorted_) {
      for (std::size_t byte = bytes_per_item_; byte-- > 0;)
        row.names += static_cast<char>(name >> (8 * byte));
    }
    // A file of transactions has no store to spill into.
    const std::uint64_t most_bytes = 3 * context_.batch_bytes();
    if ((bytes_ += dist::bytes_of(row)) > most_bytes) {
      throw TooManyItemsets(fmt::format(
          "the itemsets take more than the {} that a rank has for them", format_bytes(most_bytes)));
    }
    sorter_.add(std::move(row));
  }

  // Collective.
  void list_on_root(const ListItemset& list) {
    StageTimer timer(context_, "list");
    std::vector<std::uint64_t> labels;
    sorter_.for_each_part([&](std::vector<Row> rows) {
      timer.add_work(rows.size());
      dist::for_each_on_root(context_, std::move(rows), [&](const Row& row) {
        labels.clear();
        for (auto next = row.names.begin(); next != row.names.end();) {
          Item name = 0;
          for (std::size_t byte = 0; byte < bytes_per_item_; ++byte)
            name = name << 8 | static_cast<unsigned char>(*next++);
          labels.push_back(labels_[name]);
        }
        list(labels, row.support);
      });
    });
  }

 private:
  struct Row {
    // Each is big-endian, so that the strings sort as the sets do, and most need no heap.
    std::string names;
    Support support = 0;
    RASMINE_FIELDS(names, support)
  };

  Context& context_;
  dist::Sorter<Row, &Row::names> sorter_;
  std::vector<Item> names_, sorted_;
  std::vector<std::uint64_t> labels_;
  std::size_t bytes_per_item_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

BigCount mine_across_ranks(Context& context, LabelledTransactions share,
                           const MiningOptions& options, const ListItemset& list, int team_size) {
  mpi::Communicator& comm = context.comm;
  std::optional<StageTimer> timer(std::in_place, context, "mine");
  const std::vector<Support>& weights = share.transactions.weights;
  const Support total_weight =
      comm.sum(std::accumulate(weights.begin(), weights.end(), Support{0}));
  const std::vector<ItemTally> items = agree_on_frequent_items(comm, share, options.min_support);
  if (items.empty() || options.max_length == 0) return {};

  std::optional<FoundSets> sets;
  if (list) sets.emplace(context, items);
  Search search(options, sets ? std::bind_front(&FoundSets::add, &*sets) : ItemsetCallback());
  MaskMiner mask_miner(search);
  mpi::Team team(comm, team_size);
  // A round's paths need twice their size again for the node links, and room for conditional trees.
  PathShuffle shuffle(comm, team, std::move(share.transactions),
                      plan_tasks(items, total_weight, comm.size()), search.keeps_passed_items(),
                      context.batch_bytes());
  std::optional<Progress> progress(std::in_place, context, "mining itemsets");
  for (int round = 0; round < shuffle.rounds(); ++round) {
    ListMiner miner(search, mask_miner);
    miner.load(shuffle.paths_for(round), sets ? sets->names() : std::vector<Item>(items.size()));
    const std::vector<MiningTask> tasks = shuffle.tasks_in(round);
    while (const std::optional<std::uint64_t> index = team.take_task(tasks.size())) {
      progress->update(round * tasks.size() + *index, shuffle.rounds() * tasks.size());
      search.slice = tasks[*index].slice;
      miner.grow(tasks[*index].first, tasks[*index].last);
      timer->add_work(1);
    }
  }

  BigCount count;
  for (const std::string& found : comm.all_gather(search.found().to_string())) count.add(found);
  search.check_cap(count);
  progress.reset();
  timer.reset();
  if (sets) sets->list_on_root(list);
  return count;
}

}  // namespace rasmine::stages
