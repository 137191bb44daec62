#pragma once

#include <algorithm>
#include <vector>

#include "mpi/dataflow.hpp"

namespace rasmine::dist {

// Keeps one rank's rows in the order in which it added them, within the memory budget.
template <class Row>
class RowBuffer {
 public:
  // Collective.
  explicit RowBuffer(Runtime& runtime) : allowance_(runtime) {}

  std::uint64_t size() const { return size_; }

  void add(Row row) {
    ++size_;
    filling_bytes_ += bytes_of(pages_.back().rows.emplace_back(std::move(row)));
    if (filling_bytes_ < kPageBytes) return;
    Page& page = pages_.back();
    if (held_bytes_ + filling_bytes_ <= allowance_.bytes()) {
      page.rows.shrink_to_fit();
      held_bytes_ += filling_bytes_;
    } else {
      const std::string bytes = mpi::to_bytes(std::exchange(page.rows, {}));
      page.place = allowance_.files().append(bytes);
      page.spilled_bytes = bytes.size();
    }
    filling_bytes_ = 0;
    pages_.push_back({size_});
  }

  // Collective. Ends the adding.
  void finish() {
    if (allowance_.comm().any(std::ranges::any_of(pages_, &Page::spilled_bytes)))
      allowance_.files().close();
  }

  // After finish(). It is valid until the next call, and quick for rows that are read in order.
  const Row& at(std::uint64_t index) {
    if (index - read_first_ >= read_.size()) {
      const Page& page = *(std::ranges::upper_bound(pages_, index, {}, &Page::first) - 1);
      std::string bytes(page.spilled_bytes, '\0');
      if (!bytes.empty()) allowance_.files().read(page.place, bytes);
      loaded_ = mpi::from_bytes<std::vector<Row>>(std::move(bytes));
      read_ = page.spilled_bytes > 0 ? loaded_ : page.rows;
      read_first_ = page.first;
    }
    return read_[index - read_first_];
  }

 private:
  static constexpr std::uint64_t kPageBytes = 128 << 10;

  struct Page {
    std::uint64_t first = 0;
    // Empty once it is in the file.
    std::vector<Row> rows{};
    SpillFiles::Place place{};
    std::size_t spilled_bytes = 0;
  };

  Allowance allowance_;
  std::vector<Page> pages_ = std::vector<Page>(1);
  std::uint64_t size_ = 0;
  std::uint64_t filling_bytes_ = 0;
  std::uint64_t held_bytes_ = 0;
  std::vector<Row> loaded_;
  std::span<const Row> read_;
  std::uint64_t read_first_ = 0;
};

}  // namespace rasmine::dist
