#pragma once

#include <algorithm>
#include <vector>

#include "mpi/runtime.hpp"

namespace rasmine::stages {

// An array of plain values on disk. The ranks write stretches of it, and then any reads any part.
template <class T>
class SpilledRows {
 public:
  explicit SpilledRows(dist::Runtime& runtime)
      : comm_(runtime.comm), files_(runtime.new_spill_files()) {}

  // The stretches of all ranks are put end to end by their `order`.
  void write(std::uint64_t order, std::span<const T> rows) {
    if (rows.empty()) return;
    const dist::SpillFiles::Place place =
        files_->append({reinterpret_cast<const char*>(rows.data()), rows.size_bytes()});
    stretches_.push_back({order, rows.size(), place});
  }

  // Collective. Ends the writing.
  void close() {
    files_->close();
    for (const std::vector<Stretch>& theirs : comm_.all_gather(std::exchange(stretches_, {}))) {
      stretches_.insert(stretches_.end(), theirs.begin(), theirs.end());
    }
    std::ranges::sort(stretches_, {}, &Stretch::first);
    for (Stretch& stretch : stretches_) stretch.first = std::exchange(size_, size_ + stretch.rows);
  }

  std::uint64_t size() const { return size_; }

  // The rows [begin, end).
  void read(std::uint64_t begin, std::uint64_t end, std::vector<T>& rows) {
    rows.resize(end - begin);
    for (std::uint64_t row = begin; row < end;) {
      const Stretch& stretch = std::ranges::upper_bound(stretches_, row, {}, &Stretch::first)[-1];
      const std::uint64_t count = std::min(end, stretch.first + stretch.rows) - row;
      files_->read({stretch.place.rank, stretch.place.offset + (row - stretch.first) * sizeof(T)},
                   {reinterpret_cast<char*>(&rows[row - begin]), count * sizeof(T)});
      row += count;
    }
  }

 private:
  struct Stretch {
    std::uint64_t first = 0;  // its order, and later its first row
    std::uint64_t rows = 0;
    dist::SpillFiles::Place place;
  };

  mpi::Communicator& comm_;
  std::unique_ptr<dist::SpillFiles> files_;
  std::vector<Stretch> stretches_;
  std::uint64_t size_ = 0;
};

}  // namespace rasmine::stages
