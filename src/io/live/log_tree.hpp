#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/files/file.hpp"
#include "io/text/time_zone.hpp"

namespace rasmine::io {

// Lists a folder again only when it has changed, since thousands of logs may share one.
class FolderCache {
 public:
  struct Entries {
    // Sorted names. Links to folders are left out.
    std::vector<std::string> files;
    std::vector<std::string> folders;
    // Of the names. It is zero if the folder cannot be listed, and `error` is then the errno.
    std::uint64_t hash = 0;
    int error = 0;
  };

  // Valid until the next call for the same folder.
  const Entries& list(const std::string& folder);
  void forget(const std::string& folder) { folders_.erase(folder); }

 private:
  struct Folder {
    Entries listing;
    std::uint64_t signature = 0;
    Micros first_seen = 0;
    bool is_settled = false;
  };
  absl::node_hash_map<std::string, Folder> folders_;
};

using Notify = std::function<void(const std::string&)>;

// A file that is named after a log, such as messages.1, messages-20250304.gz or ras.1.log.
struct SiblingFile {
  std::string path;
  // `modified` is no later than that of the next file, even if a compressor has set it anew.
  FileStatus status;
  // As opposed to one such as messages.state, which may be no log.
  bool is_rotated = true;
  bool is_packed = false;
  // The 1 of messages.1.
  std::optional<int> number{};
};

// The log that this would be a rotated file of by logrotate's `extension`, or else nothing.
std::string log_by_extension(const std::string& path);

// Tells by their names which files are logs, and which are their rotated files. Paths are absolute.
class LogTree {
 public:
  explicit LogTree(Notify notify) : notify_(std::move(notify)) {}

  // Returns false if it was known.
  bool add_log(const std::string& log) { return logs_.insert(log).second; }
  void remove_log(const std::string& log);
  void add_folder(const std::string& folder);
  std::size_t folders() const { return folders_.size(); }

  // Adds and returns the logs below the folders that were not known. One may be missing, if only
  // its rotated files are there.
  std::vector<std::string> find_new_logs();

  // The oldest first.
  std::vector<SiblingFile> siblings_of(const std::string& log);

 private:
  void look_through(const std::string& folder, const FolderCache::Entries& listing,
                    std::vector<std::string>& found);
  std::string log_of(const std::string& folder, const std::string& name,
                     const std::vector<std::string>& names) const;

  Notify notify_;
  FolderCache cache_;
  std::set<std::string> logs_;
  std::set<std::string> roots_;
  // With the hash of the listing that was last looked through.
  std::map<std::string, std::optional<std::uint64_t>> folders_;
};

}  // namespace rasmine::io
