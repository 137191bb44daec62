#pragma once

#include <cstdint>
#include <vector>

#include "mpi/dataflow.hpp"

namespace rasmine::dist {

// At most `most` rows: those whose `hash` is below the greatest power of two that keeps so few.
// They are the same whichever rank adds them, and in whatever order.
template <class Row>
class HashSample {
 public:
  explicit HashSample(std::size_t most) : most_(most) {}

  bool wants(std::uint64_t hash) const { return hash >> 1 < limit_; }

  // Only a row that it wants.
  void add(Row row) {
    rows_.push_back(std::move(row));
    while (rows_.size() > most_) lower_limit(limit_ / 2);
  }

  // Collective. This rank's part of the sample, in no order. Rows of one hash are on one rank.
  std::vector<Row> finish(mpi::Communicator& comm) {
    lower_limit(std::uint64_t{2} * comm.min(static_cast<std::int64_t>(limit_ / 2)));
    while (comm.sum(rows_.size()) > most_) lower_limit(limit_ / 2);
    return shuffle(comm, std::move(rows_), &Row::hash);
  }

 private:
  void lower_limit(std::uint64_t limit) {
    limit_ = limit;
    std::erase_if(rows_, [&](const Row& row) { return !wants(row.hash); });
  }

  std::size_t most_;
  std::uint64_t limit_ = std::uint64_t{1} << 63;
  std::vector<Row> rows_;
};

}  // namespace rasmine::dist
