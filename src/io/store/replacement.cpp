#include "io/store/replacement.hpp"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <map>

#include "io/files/file.hpp"
#include "io/hdf5/column_reader.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kListSuffix = ".unused";

fs::path replaced_name(const fs::path& index, std::uint64_t number) {
  return index.parent_path() /
         fmt::format("{}{}-{}", kReplacedPrefix, index.filename().string(), number);
}

fs::path list_of(const fs::path& replaced) {
  return replaced.string().append(kListSuffix);
}

std::set<std::uint64_t> replaced_numbers(const fs::path& index) {
  const RE2 name(RE2::QuoteMeta(std::string(kReplacedPrefix) + index.filename().string()) +
                 R"(-(\d+)(?:\.unused)?)");
  std::set<std::uint64_t> numbers;
  for (const fs::path& path : fs::directory_iterator(index.parent_path())) {
    std::uint64_t number = 0;
    if (RE2::FullMatch(path.filename().string(), name, &number)) numbers.insert(number);
  }
  return numbers;
}

// Whatever the list says, only a segment's name is believed.
PathSet read_unused(const fs::path& list) {
  static const RE2 segment(R"((?:job-)?segments/[a-z]+-\d+\.h5)");
  PathSet paths;
  try {
    const std::vector<std::string> names = absl::StrSplit(read_file(list), '\n');
    for (const std::string& name : names) {
      if (RE2::FullMatch(name, segment)) paths.insert(list.parent_path() / name);
    }
  } catch (const InputError&) {
    // There is no list if the writer had nothing to delete.
  }
  return paths;
}

void remove_all_but(const PathSet& paths, const PathSet& used) {
  std::error_code ignored;
  for (const fs::path& path : paths) {
    if (used.contains(path)) continue;
    close_recent_file(path);
    fs::remove(path, ignored);
  }
}

}  // namespace

Replacement::Replacement(fs::path index) : index_(std::move(index)) {
  const std::set<std::uint64_t> earlier = replaced_numbers(index_);
  link_ = replaced_name(index_, earlier.empty() ? 1 : *earlier.rbegin() + 1);
  if (!fs::exists(index_)) return;
  old_.emplace(File::open(index_));
  // Without hard links, its readers have until the next writer is done.
  std::error_code no_links;
  fs::create_hard_link(fs::canonical(index_), link_, no_links);
}

Replacement::~Replacement() {
  std::error_code ignored;
  fs::remove(link_, ignored);
}

void Replacement::finish(const PathSet& unused, const PathSet& used) {
  // The reader of an older file may need what any later one gave up.
  bool is_read = false;
  for (const std::uint64_t number : replaced_numbers(index_)) {
    const fs::path replaced = replaced_name(index_, number);
    is_read = replaced != link_ && is_locked(replaced);
    if (is_read || replaced == link_) break;
    const PathSet listed = read_unused(list_of(replaced));
    remove_all_but({list_of(replaced), replaced}, {});
    remove_all_but(listed, used);
  }
  const bool has_own_readers = old_ && is_locked(*old_);
  // NFS would keep a file that is open here under yet another name.
  old_.reset();
  close_recent_file(index_);
  if (!is_read && !has_own_readers) return remove_all_but(unused, used);
  std::string names;
  for (const fs::path& path : unused) {
    names += (path.parent_path().filename() / path.filename()).string() + '\n';
  }
  const fs::path kept = std::exchange(link_, {});
  if (!names.empty()) write_file(list_of(kept), names);
}

PathSet segments_awaiting_removal(const fs::path& store) {
  PathSet paths;
  std::error_code no_folder;
  for (const fs::path& path : fs::directory_iterator(store, no_folder)) {
    const std::string name = path.filename();
    if (name.starts_with(kReplacedPrefix) && name.ends_with(kListSuffix)) {
      paths.merge(read_unused(path));
    }
  }
  return paths;
}

}  // namespace rasmine::io
