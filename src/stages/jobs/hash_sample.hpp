#pragma once

#include <cstdint>
#include <vector>

#include "mpi/serialize.hpp"

namespace rasmine::stages {

// At most `most` items: those whose `hash` is below the greatest power of two that keeps so few.
// They are the same whichever rank adds them, and in whatever order.
template <class Item>
class HashSample {
 public:
  explicit HashSample(std::size_t most) : most_(most) {}

  bool wants(std::uint64_t hash) const { return hash >> 1 < limit_; }

  void add(Item item) {
    items_.push_back(std::move(item));
    while (items_.size() > most_) lower_limit(limit_ / 2);
  }

  // Collective. The root gets the items of all ranks, in no order.
  std::vector<Item> gather(mpi::Communicator& comm) {
    lower_limit(2 * comm.min(static_cast<std::int64_t>(limit_ / 2)));
    while (comm.sum(items_.size()) > most_) lower_limit(limit_ / 2);
    if (comm.size() == 1) return std::move(items_);
    std::vector<Item> all;
    for (std::vector<Item>& of_rank : mpi::gather_objects(comm, items_)) {
      std::ranges::move(of_rank, std::back_inserter(all));
    }
    return all;
  }

 private:
  void lower_limit(std::uint64_t limit) {
    limit_ = limit;
    std::erase_if(items_, [&](const Item& item) { return !wants(item.hash); });
  }

  std::size_t most_;
  std::uint64_t limit_ = std::uint64_t{1} << 63;
  std::vector<Item> items_;
};

}  // namespace rasmine::stages
