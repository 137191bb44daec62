#include "io/store/store_lock.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <map>

#include "io/files/file.hpp"
#include "io/jobs/job_segments.hpp"
#include "io/report/html_page.hpp"
#include "io/slurm/node_tables.hpp"
#include "io/store/manifest.hpp"
#include "io/store/replacement.hpp"
#include "io/store/snapshot.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kLockName = ".lock";

// After the writer's name, the lock's file says who could read all inputs so far: a group's number,
// or -1 for their owners only. It says nothing while they have all been public.
constexpr std::uint64_t kAudienceOffset = 256;

std::map<fs::path, File>& held_locks() {
  static std::map<fs::path, File> locks;
  return locks;
}

File acquire(const fs::path& store) {
  const fs::path path = store / kLockName;
  require_replaceable(path, R"(process \d+ on )", "lock of rasmine's; move it away");
  const bool is_new = !fs::exists(path);
  File file = File::update(path);
  if (is_new) set_access(path, path);
  if (!file.try_lock()) {
    const std::string owner = read_head(path);
    throw InputError(fmt::format("the store {} is being written by another rasmine ({})",
                                 store.string(), owner.substr(0, owner.find('\n'))));
  }
  std::array<char, 128> host{};
  gethostname(host.data(), host.size() - 1);
  file.write(fmt::format("process {} on {}\n", getpid(), host.data()));
  return file;
}

Audience audience_so_far(const File& lock) {
  std::array<char, 32> text{};
  lock.read_at(kAudienceOffset, std::span(text).first(text.size() - 1));
  long group = 0;
  if (std::sscanf(text.data(), "inputs %ld", &group) != 1) return {};
  return group < 0 ? kOwnerOnly : Audience{false, static_cast<gid_t>(group)};
}

// Everyone, unless the inputs are less readable than all earlier ones.
Audience new_limit(const fs::path& store, const File& lock) {
  const Audience before = audience_so_far(lock);
  const Audience now = audience_of_inputs(store / kLockName);
  return (before & now) == before ? Audience() : now;
}

// Restricts the store's own files, and its folder too if it holds no others. Returns whether anyone
// lost access to the data.
bool restrict_store(const fs::path& store, const Audience& audience) {
  const std::string own_mark =
      fmt::format("(?:{})|(?:{})|rasmine-model ", column_file_mark("[a-z-]+"), kReportMark);
  const std::vector<StorePart> parts = parts_of_store(store);
  bool has_changed = false;
  bool holds_others = false;
  for (const fs::path& path : fs::directory_iterator(store)) {
    const std::string name = path.filename();
    if (name.starts_with(kWorkFolderPrefix) || name.ends_with(kTemporarySuffix)) continue;
    const bool is_part =
        name == kSlurmFolder || std::ranges::count(parts, path, &StorePart::folder) > 0;
    if (is_bookkeeping(name)) {
      restrict_access(path, audience);
    } else if (is_part || (access(path.c_str(), R_OK) == 0 && begins_like(path, own_mark))) {
      has_changed |= restrict_access(path, audience);
    } else {
      holds_others = true;
    }
    if (!is_part) continue;
    for (const fs::path& file : fs::directory_iterator(path)) restrict_access(file, audience);
  }
  // The folder of a new store may have been made for it, with a mode of its owner's choice.
  if (has_changed && !holds_others) restrict_access(store, audience);
  return has_changed;
}

}  // namespace

std::vector<StorePart> parts_of_store(const fs::path& store) {
  const StorePaths paths{store};
  return {{paths.manifest(), paths.segments()}, {job_store_file(store), store / kJobSegmentFolder}};
}

bool is_bookkeeping(std::string_view name) {
  return name == kLockName || name.starts_with(kReplacedPrefix) ||
         name.starts_with(kWorkFolderPrefix);
}

StoreLock::StoreLock(mpi::Communicator& comm, const fs::path& store) {
  if (comm.is_root()) {
    try {
      create_folder(store);
    } catch (const fs::filesystem_error& error) {
      throw InputError(
          fmt::format("cannot create the store {}: {}", store.string(), error.code().message()));
    }
    store_ = store;
    const fs::path key = fs::canonical(store);
    if (!held_locks().contains(key)) {
      note_store(store, parts_of_store(store), {});
      held_locks().emplace(key, acquire(store));
      held_ = key;
    }
    note_store(store, parts_of_store(store), new_limit(store, held_locks().at(key)));
  }
  comm.vote();
}

StoreLock::~StoreLock() {
  held_locks().erase(held_);
}

std::optional<std::string> StoreLock::restrict_to_inputs() const {
  if (store_.empty()) return std::nullopt;
  File& lock = held_locks().at(fs::canonical(store_));
  const Audience limit = new_limit(store_, lock);
  if (limit.is_everyone) return std::nullopt;
  const bool has_changed = restrict_store(store_, limit);
  const std::optional<gid_t> group = (audience_so_far(lock) & limit).group;
  lock.write_at(kAudienceOffset, fmt::format("inputs {:<10}\n", group ? long{*group} : -1));
  if (!has_changed) return std::nullopt;
  return fmt::format(
      "the store {} is now as private as its new input. To share it, use chmod -R; appends of such "
      "input then keep its modes",
      store_.string());
}

bool is_being_written(const fs::path& store) {
  return is_locked(store / kLockName);
}

}  // namespace rasmine::io
