#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/files/access.hpp"
#include "mpi/communicator.hpp"

namespace rasmine::io {

// The log's half and the jobs'.
std::vector<StorePart> parts_of_store(const std::filesystem::path& store);

// Whether a name in a store is that of the lock, or of what is kept there for a reader's sake.
bool is_bookkeeping(std::string_view name);

// Makes this job a store's only writer, and creates the folder if it is missing. The system drops
// the lock with its process, so a dead writer never blocks. Locks nest within one process.
class StoreLock {
 public:
  // Collective, once the inputs are noted. Throws InputError if another job holds the store or it
  // cannot be written.
  StoreLock(mpi::Communicator& comm, const std::filesystem::path& store);
  StoreLock(const StoreLock&) = delete;
  ~StoreLock();

  // Call it before new data is committed. If the inputs are less readable than all earlier
  // ones, it restricts the store to match, and gives the root a sentence that says so. Otherwise
  // the store's modes stand, since its owner may have chosen them.
  std::optional<std::string> restrict_to_inputs() const;

 private:
  // Empty but on the root.
  std::filesystem::path store_;
  // Empty unless this object holds the lock.
  std::filesystem::path held_;
};

// Whether a writer holds the lock at this moment.
bool is_being_written(const std::filesystem::path& store);

}  // namespace rasmine::io
