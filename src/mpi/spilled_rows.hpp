#pragma once

#include <algorithm>
#include <vector>

#include "mpi/dataflow.hpp"

namespace rasmine::dist {

// An array of plain values in the runtime's spill files. The ranks write pieces of it, and then
// each reads any part at its own pace. Make a collective call after the last read.
template <class T>
class SpilledRows {
 public:
  // Collective.
  explicit SpilledRows(Runtime& runtime) : comm_(runtime.comm), files_(runtime.new_spill_files()) {}

  // The pieces of all ranks are put end to end by their `order`.
  void write(std::uint64_t order, std::span<const T> rows) {
    if (rows.empty()) return;
    const SpillFiles::Place place =
        files_->append({reinterpret_cast<const char*>(rows.data()), rows.size_bytes()});
    extents_.push_back({order, rows.size(), place});
  }

  // Collective. Ends the writing.
  void close() {
    files_->close();
    extents_ = concatenate(comm_, std::move(extents_));
    std::ranges::sort(extents_, {}, &RowExtent::first);
    for (RowExtent& extent : extents_) extent.first = std::exchange(size_, size_ + extent.rows);
  }

  std::uint64_t size() const { return size_; }

  // The rows [begin, end).
  void read(std::uint64_t begin, std::uint64_t end, std::vector<T>& rows) {
    rows.resize(end - begin);
    for (std::uint64_t row = begin; row < end;) {
      const RowExtent& extent = std::ranges::upper_bound(extents_, row, {}, &RowExtent::first)[-1];
      const std::uint64_t count = std::min(end, extent.first + extent.rows) - row;
      files_->read({extent.place.rank, extent.place.offset + (row - extent.first) * sizeof(T)},
                   {reinterpret_cast<char*>(&rows[row - begin]), count * sizeof(T)});
      row += count;
    }
  }

 private:
  struct RowExtent {
    std::uint64_t first = 0;  // its order, and later its first row
    std::uint64_t rows = 0;
    SpillFiles::Place place;
  };

  mpi::Communicator& comm_;
  std::unique_ptr<SpillFiles> files_;
  std::vector<RowExtent> extents_;
  std::uint64_t size_ = 0;
};

}  // namespace rasmine::dist
