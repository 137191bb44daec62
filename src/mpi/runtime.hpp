#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "mpi/communicator.hpp"

namespace rasmine::dist {

// A temporary file for each rank, which it writes and then any rank may read. A rank removes its
// own file, so make a collective call between the last read and the destructor.
class SpillFiles {
 public:
  struct Place {
    std::uint64_t rank = 0;
    std::uint64_t offset = 0;
  };

  virtual ~SpillFiles() = default;
  virtual Place append(std::span<const char> bytes) = 0;
  // Collective. Ends the writing.
  virtual void close() = 0;
  virtual void read(Place place, std::span<char> bytes) = 0;
};

// What the operators run on: the ranks, one memory budget, and a place to spill.
//
// The operators that hold rows share half of a rank's memory. The other half is for the batches
// that a stage works on, and for rows on their way between ranks.
class Runtime {
 public:
  static constexpr std::uint64_t kDefaultMemoryBytes = std::uint64_t{1} << 30;

  explicit Runtime(mpi::Communicator& ranks, std::uint64_t bytes = kDefaultMemoryBytes)
      : comm(ranks), memory_bytes(bytes) {}

  // What a stage may hold of one thing at a time, such as a table that it has read or its output.
  std::uint64_t batch_bytes() const { return memory_bytes / 8; }
  std::uint64_t batch_rows(std::uint64_t bytes_per_row) const {
    return std::max<std::uint64_t>(batch_bytes() / bytes_per_row, 1);
  }

  mpi::Communicator& comm;
  // For each rank.
  std::uint64_t memory_bytes;
  // Collective. Without it the operators hold all their rows.
  std::function<std::unique_ptr<SpillFiles>()> new_spill_files;

 private:
  friend class Allowance;
  std::uint64_t operators_ = 0;
};

// An operator's part of the memory budget, and its files for what does not fit.
class Allowance {
 public:
  // Collective.
  explicit Allowance(Runtime& runtime)
      : runtime_(runtime), files_(runtime.new_spill_files ? runtime.new_spill_files() : nullptr) {
    ++runtime_.operators_;
  }
  Allowance(const Allowance&) = delete;
  ~Allowance() { --runtime_.operators_; }

  mpi::Communicator& comm() const { return runtime_.comm; }
  // A quarter of the memory for an operator that is alone, a sixth for each of two, and so on.
  std::uint64_t bytes() const {
    if (!files_) return UINT64_MAX;
    return std::max(runtime_.memory_bytes / (2 * (runtime_.operators_ + 1)), kLeastBytes);
  }
  SpillFiles& files() const { return *files_; }

 private:
  static constexpr std::uint64_t kLeastBytes = 256 << 10;

  Runtime& runtime_;
  std::unique_ptr<SpillFiles> files_;
};

}  // namespace rasmine::dist
