#include "io/files/access.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "io/files/file.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace fs = std::filesystem;
namespace {

constexpr const char* kAclAttribute = "system.posix_acl_access";
constexpr uid_t kSameOwner = -1;
constexpr gid_t kSameGroup = -1;

struct Access {
  uid_t owner = 0;
  gid_t group = 0;
  mode_t mode = 0;
  // With an access control list, the group's bits are only its mask.
  std::string acl{};

  Audience audience() const {
    const auto grants = [&](mode_t read, mode_t search) {
      return (mode & (S_ISDIR(mode) ? search : read)) != 0;
    };
    if (!grants(S_IRGRP, S_IXGRP)) return kOwnerOnly;
    if (grants(S_IROTH, S_IXOTH)) return {};
    return acl.empty() ? Audience{false, group} : kOwnerOnly;
  }

  void limit_to(const Audience& allowed) {
    if (allowed.is_everyone) return;
    if (!acl.empty() || allowed.group != group) {
      // The allowed group keeps what it had as a part of everyone.
      const mode_t kept = allowed.group ? (mode & (S_IROTH | S_IXOTH)) << 3 : 0;
      mode = (mode & ~S_IRWXG) | kept;
      if (kept != 0) group = *allowed.group;
    }
    mode &= ~S_IRWXO;
    acl.clear();
  }

  bool operator==(const Access&) const = default;
};

std::optional<Access> access_of(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  std::string acl(std::max<ssize_t>(getxattr(path.c_str(), kAclAttribute, nullptr, 0), 0), '\0');
  if (!acl.empty()) getxattr(path.c_str(), kAclAttribute, acl.data(), acl.size());
  return Access{status.st_uid, status.st_gid, status.st_mode, acl};
}

// Only root can give a file away, and only a member can give it to a group.
bool apply_access(const fs::path& path, Access access) {
  if (chown(path.c_str(), kSameOwner, access.group) != 0) {
    access.mode &= ~S_IRWXG | (access.mode & S_IRWXO) << 3;
    access.acl.clear();
  }
  if (access.acl.empty()) {
    removexattr(path.c_str(), kAclAttribute);
  } else if (setxattr(path.c_str(), kAclAttribute, access.acl.data(), access.acl.size(), 0) != 0) {
    access.mode &= ~S_IRWXG;
  }
  [[maybe_unused]] const int given = chown(path.c_str(), access.owner, kSameGroup);
  return chmod(path.c_str(), access.mode & ALLPERMS) == 0;
}

fs::path real_folder_of(const fs::path& path) {
  std::error_code ignored;
  const fs::path whole = fs::absolute(path);
  return fs::weakly_canonical((whole.has_filename() ? whole : whole.parent_path()).parent_path(),
                              ignored);
}

bool lies_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

class Inputs {
 public:
  void add_private() { of_files_ = kOwnerOnly; }

  void add(const fs::path& path) {
    const std::optional<Access> access = access_of(path);
    if (!access || path == "/dev/null") return;
    std::error_code nameless;
    const fs::path real = fs::canonical(path, nameless);
    if (nameless || !(S_ISREG(access->mode) || S_ISDIR(access->mode))) return add_private();
    if (S_ISREG(access->mode)) of_files_ = of_files_ & access->audience();
    for (fs::path folder = S_ISDIR(access->mode) ? real : real.parent_path();
         !folders_.contains(folder); folder = folder.parent_path()) {
      folders_[folder] = access_of(folder).value_or(Access()).audience();
    }
  }

  Audience audience_for(const fs::path& output) const {
    const fs::path place = real_folder_of(output);
    Audience audience = of_files_;
    for (const auto& [folder, of_folder] : folders_) {
      if (!lies_within(place, folder)) audience = audience & of_folder;
    }
    return audience;
  }

 private:
  Audience of_files_;
  std::map<fs::path, Audience> folders_;
};

Inputs noted_inputs;

struct NotedStore {
  fs::path folder;
  std::vector<StorePart> parts;
  Audience limit;
} noted_store;

// The files that a new one at `path` is to be like. None unless it is in a store that has some.
std::vector<Access> patterns_for(const fs::path& path) {
  const fs::path folder = real_folder_of(path);
  std::vector<Access> patterns;
  std::error_code absent;
  for (const StorePart& part : noted_store.parts) {
    const bool is_in_part = fs::equivalent(folder, part.folder, absent);
    if (!is_in_part && !fs::equivalent(folder, noted_store.folder, absent)) continue;
    if (const auto index = access_of(part.index)) patterns.push_back(*index);
    if (!is_in_part) continue;
    for (const fs::path& sibling : fs::directory_iterator(folder, absent)) {
      if (sibling.extension() != ".h5") continue;
      if (const auto access = access_of(sibling)) patterns.push_back(*access);
      break;
    }
  }
  return patterns;
}

Access common_access(const std::vector<Access>& patterns) {
  Access access = patterns[0];
  for (const Access& other : patterns) {
    if (other.group != access.group || other.acl != access.acl) access.limit_to(other.audience());
    access.mode &= other.mode;
  }
  return access;
}

mode_t usual_mode() {
  const mode_t mask = umask(S_IRWXG | S_IRWXO);
  umask(mask);
  return DEFFILEMODE & ~mask;
}

}  // namespace

Audience Audience::operator&(const Audience& other) const {
  if (is_everyone) return other;
  return other.is_everyone || other == *this ? *this : kOwnerOnly;
}

void note_inputs(const std::vector<std::string>& paths, const fs::path& store) {
  std::error_code ignored;
  for (const std::string& path : paths) {
    if (path == "-") noted_inputs.add_private();
    noted_inputs.add(path);
    for (fs::recursive_directory_iterator entry(path, ignored); entry != fs::end(entry);
         entry.increment(ignored)) {
      if (entry->path().filename().string().starts_with('.') ||
          (entry->is_directory(ignored) && fs::equivalent(*entry, store, ignored))) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file(ignored)) {
        noted_inputs.add(*entry);
      }
    }
  }
}

void note_private_input() {
  noted_inputs.add_private();
}

Audience audience_of_inputs(const fs::path& output) {
  return noted_inputs.audience_for(output);
}

void note_store(const fs::path& store, std::vector<StorePart> parts, Audience limit) {
  noted_store = {store, std::move(parts), limit};
}

// Where modes cannot be set, the file stays as it was made.
void set_access(const fs::path& made, const fs::path& path) {
  if (const auto replaced = made == path ? std::nullopt : access_of(path)) {
    apply_access(made, *replaced);
    return;
  }
  const Access as_made = access_of(made).value_or(Access());
  Access access{kSameOwner, as_made.group, usual_mode()};
  Audience audience = noted_store.limit;
  const std::vector<Access> patterns = patterns_for(path);
  if (patterns.empty()) {
    Inputs inputs = noted_inputs;
    for (const StorePart& part : noted_store.parts) {
      inputs.add(part.index);
      inputs.add(part.folder);
    }
    audience = inputs.audience_for(path);
  } else {
    access = common_access(patterns);
  }
  access.limit_to(audience);
  access.mode |= S_IRUSR | S_IWUSR;
  if (S_ISDIR(as_made.mode)) {
    access.mode |= (access.mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2 | (as_made.mode & S_ISGID);
    access.acl.clear();
  }
  // What is public keeps any list that it inherited from its folder.
  if (audience.is_everyone && patterns.empty()) {
    chmod(made.c_str(), access.mode & ALLPERMS);
  } else {
    apply_access(made, access);
  }
}

bool restrict_access(const fs::path& path, const Audience& audience) {
  const std::optional<Access> before = access_of(path);
  if (!before) return false;
  Access access = *before;
  access.limit_to(audience);
  if (access == *before) return false;
  if (apply_access(path, access)) return true;
  throw InputError(describe_failure("restrict", path) +
                   ". The new input is less readable than the store; add it as the store's owner");
}

void create_folder(const fs::path& path) {
  const fs::path folder = path.has_filename() ? path : path.parent_path();
  if (fs::is_directory(folder)) return;
  if (folder.has_parent_path()) fs::create_directories(folder.parent_path());
  // It is still empty when it gets its mode.
  if (fs::create_directory(folder)) set_access(folder, folder);
}

}  // namespace rasmine::io
