#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "mpi/communicator.hpp"

namespace rasmine::io {

inline constexpr std::string_view kWorkFolderPrefix = ".rasmine-";

// While it lasts, all ranks of this job see the store as it was when it was taken, whatever a
// writer does, and no writer has to wait. What stages write goes to a work folder, so the store
// may be read-only. A process has one at a time.
class StoreSnapshot {
 public:
  // Collective. What is wrong with the store shows only when it is read.
  StoreSnapshot(mpi::Communicator& comm, const std::filesystem::path& store);
  StoreSnapshot(const StoreSnapshot&) = delete;
  ~StoreSnapshot();

  // Collective, after the last reading. Moves the new results into the store. Returns false, on the
  // root, if it cannot: the store is read-only, is being written, or has changed.
  bool save_results();

  struct State;

 private:
  std::unique_ptr<State> state_;
};

bool has_snapshot();

// Each of these gives the store's own path, or false, if there is no snapshot.

// Collective. For temporary files that all ranks share.
std::filesystem::path work_folder(mpi::Communicator& comm, const std::filesystem::path& store);
// Where to find the result that belongs at `path`.
std::filesystem::path result_to_read(const std::filesystem::path& path);
// Whether the store had no such manifest or jobs.h5 when the snapshot was taken, and now has.
bool came_after_snapshot(const std::filesystem::path& index);
// On the root. Whether a writer was at work when the snapshot was taken, or has been since.
bool has_had_writer();

}  // namespace rasmine::io
