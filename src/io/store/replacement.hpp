#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string_view>

#include "io/files/file.hpp"

// A reader holds a shared lock on the manifest and the jobs.h5 that it reads. A writer never waits
// for that. It keeps such a file as .replaced-NAME-N, and lists in .replaced-NAME-N.unused the
// segments that it would have deleted. A later writer deletes them, once those readers are gone.
namespace rasmine::io {

using PathSet = std::set<std::filesystem::path>;

inline constexpr std::string_view kReplacedPrefix = ".replaced-";

// For the root, under the store's lock.
class Replacement {
 public:
  // Make it just before `index` is replaced.
  explicit Replacement(std::filesystem::path index);
  Replacement(const Replacement&) = delete;
  ~Replacement();

  // Call it just after. Deletes the segments in `unused`, now or later, but never one in `used`.
  void finish(const PathSet& unused, const PathSet& used);

 private:
  std::filesystem::path index_;
  std::optional<File> old_;
  // The old file's second name, unless that is to stay.
  std::filesystem::path link_;
};

// The segments that are there only for readers.
PathSet segments_awaiting_removal(const std::filesystem::path& store);

}  // namespace rasmine::io
