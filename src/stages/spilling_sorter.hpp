#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/base/hash.hpp"
#include "mpi/dataflow.hpp"
#include "stages/spill_files.hpp"

namespace rasmine::stages {

// Most of an Order whose key is one number in the item.
template <auto Member>
struct ByMember;

template <class Row, std::integral Number, Number Row::*Member>
struct ByMember<Member> {
  using Item = Row;
  using Key = Number;

  static Key key_of(const Item& item) { return item.*Member; }
  static bool is_before(const Item& item, Key key) { return item.*Member < key; }
  static bool is_before(Key first, Key second) { return first < second; }
  static std::uint64_t memory_of(const Item& item) { return sizeof item; }
};

// Sorts the items of all ranks, holding about `budget` bytes of them on each. Ranks spill sorted
// runs to files in the store, and then each reads back slabs of keys. `Order` has the types Item
// and Key, and the functions key_of(item), is_before(item or key, key), memory_of(item) and
// sort_and_merge(items), which may join the items of one key. It may have settle(items), for what
// can only be done once all items of a key are together.
template <class Order>
class SpillingSorter {
 public:
  using Item = typename Order::Item;
  using Key = typename Order::Key;

  SpillingSorter(mpi::Communicator& comm, const std::filesystem::path& store, std::uint64_t budget,
                 std::string name = "sorted")
      : comm_(comm),
        files_(comm, store, std::move(name)),
        budget_(std::max(budget, 4 * kBatchBytes)) {}

  void add(Item&& item) {
    held_bytes_ += Order::memory_of(item);
    items_.push_back(std::move(item));
    if (held_bytes_ >= budget_) spill_run();
  }

  // Collective. Ends the adding.
  void deal(bool settles = true) {
    settles_ = settles;
    if (comm_.size() == 1 && batches_.empty()) {
      finish_slab();
      loaded_round_ = 0;
      return;
    }
    spill_run();
    files_.close();
    batches_ = dist::concatenate(comm_, std::move(batches_));
    choose_edges();
  }

  std::size_t rounds() const { return edges_.size() / comm_.size() + 1; }

  // This rank's slab. In order of round and then of rank, the slabs are all the items in order.
  const std::vector<Item>& slab(std::size_t round) {
    if (loaded_round_ == round) return items_;
    items_.clear();
    loaded_round_ = round;
    const std::size_t index = round * comm_.size() + comm_.rank();
    if (index > edges_.size()) return items_;
    const auto is_below = [&](const auto& item) {
      return index > 0 && Order::is_before(item, edges_[index - 1]);
    };
    const auto is_above = [&](const auto& item) {
      return index < edges_.size() && !Order::is_before(item, edges_[index]);
    };
    for (const SpilledBatch& batch : batches_) {
      if (is_below(batch.last) || is_above(batch.first)) continue;
      std::string bytes(batch.bytes, '\0');
      files_.read({batch.rank, batch.offset}, bytes);
      for (Item& item : mpi::from_bytes<std::vector<Item>>(std::move(bytes))) {
        if (!is_below(item) && !is_above(item)) items_.push_back(std::move(item));
      }
    }
    finish_slab();
    return items_;
  }
  // The same, for a caller that asks for each slab once.
  std::vector<Item> take_slab(std::size_t round) {
    slab(round);
    return std::exchange(items_, {});
  }

  // Collective, in place of the calls above. Calls visit(span) for the items of each of this rank's
  // keys.
  void for_each_group(const auto& visit) {
    deal();
    for (std::size_t round = 0; round < rounds(); ++round) {
      dist::for_each_group<Item>(slab(round), Order::key_of, visit);
    }
    // Another rank may still be reading this one's file.
    comm_.vote();
  }

 private:
  static constexpr std::uint64_t kBatchBytes = 64 << 10;
  static constexpr std::uint64_t kSmallestSlabBytes = 1 << 20;

  struct SpilledBatch {
    Key first{}, last{};
    std::uint64_t rank = 0, offset = 0, bytes = 0;
    // The memory that its first key stands for in the choice of edges.
    std::uint64_t weight = 0;
    RASMINE_FIELDS(first, last, rank, offset, bytes, weight)
  };

  void finish_slab() {
    Order::sort_and_merge(items_);
    if constexpr (requires { Order::settle(items_); }) {
      if (settles_) Order::settle(items_);
    }
  }

  // A run's first batch is cut short by a varying amount and has no weight. The first keys of the
  // others are then a fair sample, however the runs overlap.
  void spill_run() {
    Order::sort_and_merge(items_);
    std::uint64_t wanted = combine_hashes(comm_.rank(), batches_.size()) % kBatchBytes + 1;
    std::vector<Item> batch;
    for (auto next = items_.begin(); next != items_.end(); wanted = kBatchBytes) {
      const bool is_sample = next != items_.begin();
      std::uint64_t memory = 0;
      for (batch.clear(); next != items_.end() && memory < wanted; ++next) {
        memory += Order::memory_of(batch.emplace_back(std::move(*next)));
      }
      const std::string bytes = mpi::to_bytes(batch);
      const SpillFiles::Place place = files_.append(bytes);
      batches_.push_back({Order::key_of(batch.front()), Order::key_of(batch.back()), place.rank,
                          place.offset, bytes.size(),
                          is_sample ? std::max(memory, kBatchBytes) : 0});
    }
    items_.clear();
    held_bytes_ = 0;
  }

  void choose_edges() {
    std::vector<const SpilledBatch*> samples;
    std::uint64_t total = 0;
    for (const SpilledBatch& batch : batches_) {
      if (batch.weight > 0) samples.push_back(&batch);
      total += batch.weight;
    }
    std::ranges::stable_sort(samples, [](const SpilledBatch* a, const SpilledBatch* b) {
      return Order::is_before(a->first, b->first);
    });
    const std::uint64_t slabs = (total / budget_ / comm_.size() + 1) * comm_.size();
    const std::uint64_t slab_bytes =
        std::max(total / slabs + 1, std::min(budget_, kSmallestSlabBytes));
    std::uint64_t before = 0;
    for (const SpilledBatch* sample : samples) {
      if (before >= (edges_.size() + 1) * slab_bytes) edges_.push_back(sample->first);
      before += sample->weight;
    }
  }

  mpi::Communicator& comm_;
  SpillFiles files_;
  std::uint64_t budget_;
  std::vector<Item> items_;  // those not yet spilled, and later the slab
  std::uint64_t held_bytes_ = 0;
  bool settles_ = true;
  std::vector<SpilledBatch> batches_;  // this rank's, and later all
  std::vector<Key> edges_;             // the first key of each slab but the first
  std::optional<std::size_t> loaded_round_;
};

}  // namespace rasmine::stages
