#include "io/store/snapshot.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "io/files/file.hpp"
#include "io/files/temporary_folder.hpp"
#include "io/hdf5/column_reader.hpp"
#include "io/store/replacement.hpp"
#include "io/store/store_lock.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace fs = std::filesystem;

struct StoreSnapshot::State {
  mpi::Communicator& comm;
  fs::path store;
  // On the root: the manifest and jobs.h5, with a shared lock on each.
  std::map<fs::path, File> indexes{};
  PathSet absent{};
  bool had_writer = false;
  // The root makes the work folder when it is first needed.
  std::optional<TemporaryFolder> own_folder{};
  fs::path folder{};
};

namespace {

StoreSnapshot::State* current_snapshot = nullptr;

bool is_readable(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), R_OK) == 0;
}

void hold_results(const fs::path& store) {
  std::error_code no_folder;
  for (const fs::path& path : fs::directory_iterator(store, no_folder)) {
    if (path.extension() == ".h5" && path.stem() != "checkpoint" && is_readable(path) &&
        begins_like(path, column_file_mark(RE2::QuoteMeta(path.stem().string())))) {
      hold_file(path);
    }
  }
}

bool has_changed(const StoreSnapshot::State& state) {
  return std::ranges::any_of(parts_of_store(state.store), [&](const StorePart& part) {
    const auto held = state.indexes.find(part.index);
    if (held == state.indexes.end()) return is_readable(part.index);
    struct stat then {};
    struct stat now {};
    return fstat(held->second.descriptor(), &then) != 0 || stat(part.index.c_str(), &now) != 0 ||
           then.st_ino != now.st_ino;
  });
}

// Another reader holds the lock only for a moment.
bool becomes_free(const fs::path& store) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    if (!is_being_written(store)) return true;
    usleep(20'000);
  }
  return false;
}

bool move_into_store(const StoreSnapshot::State& state, const PathSet& results) {
  std::error_code ignored;
  if (!fs::equivalent(state.folder.parent_path(), state.store, ignored) || has_changed(state) ||
      !becomes_free(state.store)) {
    return false;
  }
  try {
    mpi::Communicator alone;
    const StoreLock lock(alone, state.store);
    if (has_changed(state)) return false;
    for (const fs::path& result : results) {
      set_access(result, state.store / result.filename());
      rename_durably(result, state.store / result.filename());
    }
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

// If neither file was replaced from the root's first look to its last, all ranks hold the same.
StoreSnapshot::StoreSnapshot(mpi::Communicator& comm, const fs::path& store)
    : state_(new State{comm, store}) {
  const std::vector<StorePart> parts = parts_of_store(store);
  do {
    release_held_files();
    state_->indexes.clear();
    state_->absent.clear();
    for (const StorePart& part : parts) {
      if (!comm.is_root() || !is_readable(part.index)) continue;
      lock_shared(state_->indexes.emplace(part.index, File::open(part.index)).first->second);
    }
    comm.vote();
    for (const StorePart& part : parts) {
      std::error_code ignored;
      if (!fs::exists(part.index, ignored)) state_->absent.insert(part.index);
      hold_file(part.index);
    }
    if (comm.is_root()) {
      state_->had_writer = state_->had_writer || is_being_written(store);
      hold_results(store);
    }
    comm.vote();
  } while (comm.any(comm.is_root() && has_changed(*state_)));
  note_store(store, parts, {});
  current_snapshot = state_.get();
}

StoreSnapshot::~StoreSnapshot() {
  current_snapshot = nullptr;
  release_held_files();
}

bool StoreSnapshot::save_results() {
  release_held_files();
  state_->comm.vote();
  if (!state_->own_folder) return true;
  PathSet results;
  for (const fs::path& path : fs::directory_iterator(state_->folder)) {
    if (path.extension() == ".h5") results.insert(path);
  }
  return results.empty() || move_into_store(*state_, results);
}

bool has_snapshot() {
  return current_snapshot != nullptr;
}

fs::path work_folder(mpi::Communicator& comm, const fs::path& store) {
  if (current_snapshot == nullptr) return store;
  StoreSnapshot::State& state = *current_snapshot;
  if (comm.is_root() && !state.own_folder) {
    if (access(store.c_str(), W_OK) == 0) {
      state.own_folder.emplace(store / kWorkFolderPrefix);
    } else {
      state.own_folder.emplace();
    }
  }
  std::string folder = comm.is_root() ? state.own_folder->path().string() : "";
  comm.broadcast(folder);
  if (!fs::is_directory(folder)) {
    throw InputError(fmt::format(
        "rank {} cannot see {}. To work on a store that you cannot write, use one host, or set "
        "TMPDIR to a folder that all ranks share",
        comm.rank(), folder));
  }
  return state.folder = folder;
}

fs::path result_to_read(const fs::path& path) {
  if (current_snapshot == nullptr) return path;
  const fs::path& folder = current_snapshot->folder;
  if (!folder.empty() && fs::exists(folder / path.filename())) return folder / path.filename();
  hold_file(path);
  return path;
}

bool came_after_snapshot(const fs::path& index) {
  return current_snapshot != nullptr && current_snapshot->absent.contains(index) &&
         is_readable(index);
}

bool has_had_writer() {
  if (current_snapshot == nullptr) return false;
  const StoreSnapshot::State& state = *current_snapshot;
  return state.had_writer || is_being_written(state.store) || has_changed(state);
}

}  // namespace rasmine::io
