#include "io/live/log_tree.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

#include "kernels/base/hash.hpp"

namespace rasmine::io {
namespace {

// Lustre keeps times in whole seconds, so a second change that soon may leave no trace.
constexpr Micros kCoarsestTick = 1'100'000;

FolderCache::Entries read_folder(const std::string& folder) {
  FolderCache::Entries listing;
  std::error_code error;
  std::error_code vanished;
  for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    if (entry->is_regular_file(vanished)) {
      listing.files.push_back(entry->path().filename());
    } else if (entry->is_directory(vanished) && !entry->is_symlink(vanished)) {
      listing.folders.push_back(entry->path().filename());
    }
  }
  if (error) return {{}, {}, 0, error.value()};
  listing.hash = 1;
  for (std::vector<std::string>* names : {&listing.files, &listing.folders}) {
    std::ranges::sort(*names);
    for (const std::string& name : *names) listing.hash = stable_hash(name, listing.hash);
  }
  return listing;
}

std::string without_packing(const std::string& name) {
  for (const std::string_view ending : {".gz", ".xz", ".zst", ".bz2", ".zip"}) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return name;
}

std::string within(const std::string& folder, const std::string& name) {
  return folder.ends_with('/') ? folder + name : folder + '/' + name;
}

bool ends_in_digit(const std::string& name) {
  return name.back() >= '0' && name.back() <= '9';
}

constexpr std::string_view kDateSuffix = R"([-._](?:\d{6}|\d{4}-\d\d-\d\d)(?:[-._T:]?\d+)*)";

// With logrotate's `extension`, ras.log becomes ras.1.log or ras-20250304.log. Gives the log and
// the suffix of such a name.
std::optional<std::pair<std::string, std::string>> split_at_extension(const std::string& stem) {
  static const RE2 pattern(fmt::format(R"((.+?)({}|\.\d{{1,4}})(\.[A-Za-z]\w*))", kDateSuffix),
                           RE2::Latin1);
  std::string front, suffix, extension;
  if (!RE2::FullMatch(stem, pattern, &front, &suffix, &extension)) return std::nullopt;
  return std::pair(front + extension, suffix);
}

// What rotation has added to the log's name, unless the file is not named after it.
std::optional<std::string> rotation_suffix(const std::string& log, const std::string& stem) {
  // With `addextension .log`, messages becomes messages.1.log.
  const auto parts = split_at_extension(stem);
  if (parts && (parts->first == log || parts->first == log + ".log")) return parts->second;
  if (!stem.starts_with(log) || std::strchr(".-_", stem[log.size()]) == nullptr) return {};
  return stem.substr(log.size());
}

// Files of one way of naming. The names give their order if any is compressed, since that may have
// set its time anew. Otherwise the times do, since some programs count upwards.
void order_by_name(std::vector<SiblingFile>& files) {
  std::ranges::sort(files, [](const SiblingFile& a, const SiblingFile& b) {
    return a.number != b.number ? a.number > b.number
                                : without_packing(a.path) < without_packing(b.path);
  });
  if (std::ranges::none_of(files, &SiblingFile::is_packed)) return;
  for (std::size_t i = files.size(); i-- > 1;) {
    files[i - 1].status.modified = std::min(files[i - 1].status.modified, files[i].status.modified);
  }
}

}  // namespace

const FolderCache::Entries& FolderCache::list(const std::string& path) {
  Folder& folder = folders_[path];
  const std::uint64_t signature = signature_of(path);
  const bool has_changed = std::exchange(folder.signature, signature) != signature;
  if (folder.is_settled && !has_changed) return folder.listing;
  const Micros now = steady_time();
  if (has_changed) folder.first_seen = now;
  folder.listing = read_folder(path);
  folder.is_settled = now > folder.first_seen + kCoarsestTick && folder.listing.error == 0;
  return folder.listing;
}

std::string log_by_extension(const std::string& path) {
  const auto parts = split_at_extension(path);
  return parts ? parts->first : "";
}

void LogTree::add_folder(const std::string& folder) {
  roots_.insert(folder);
  folders_.try_emplace(folder);
}

void LogTree::remove_log(const std::string& log) {
  logs_.erase(log);
  const auto folder = folders_.find(std::filesystem::path(log).parent_path());
  if (folder != folders_.end()) folder->second.reset();
}

// Hosts have names such as gpu-1 and 10.0.0.1, which must not pass for rotated files.
std::string LogTree::log_of(const std::string& folder, const std::string& name,
                            const std::vector<std::string>& names) const {
  static const RE2 numbered(R"((.+)\.\d{1,4})", RE2::Latin1);
  static const RE2 dated(fmt::format(R"((.+?)(?:{}|\.old|\.bak))", kDateSuffix), RE2::Latin1);
  const std::string stem = without_packing(name);
  const auto is_there = [&](const std::string& log) {
    return std::ranges::binary_search(names, log) || logs_.contains(within(folder, log));
  };
  if (const auto parts = split_at_extension(stem)) {
    if (is_there(parts->first)) return parts->first;
    std::string bare = std::filesystem::path(parts->first).stem();
    if (stem.ends_with(".log") && is_there(bare)) return bare;
  }
  std::string log;
  const bool is_dated = RE2::FullMatch(stem, dated, &log);
  if (!is_dated && !RE2::FullMatch(stem, numbered, &log)) return stem;
  return is_there(log) || (!is_dated && !ends_in_digit(log)) ? log : stem;
}

void LogTree::look_through(const std::string& folder, const FolderCache::Entries& listing,
                           std::vector<std::string>& found) {
  if (listing.error != 0)
    notify_(fmt::format("cannot list {}: {}", folder, std::strerror(listing.error)));
  for (const std::string& name : listing.files) {
    if (name.starts_with('.') || name.ends_with(kTemporarySuffix)) continue;
    const std::string log = within(folder, log_of(folder, name, listing.files));
    if (add_log(log)) found.push_back(log);
  }
  for (const std::string& name : listing.folders) {
    if (!name.starts_with('.')) folders_.try_emplace(within(folder, name));
  }
}

std::vector<std::string> LogTree::find_new_logs() {
  std::vector<std::string> found;
  // A folder sorts before those within it, so new ones are reached in the same pass.
  for (auto entry = folders_.begin(); entry != folders_.end();) {
    const std::string& folder = entry->first;
    const FolderCache::Entries& listing = cache_.list(folder);
    if ((listing.error == ENOENT || listing.error == ENOTDIR) && !roots_.contains(folder)) {
      cache_.forget(folder);
      entry = folders_.erase(entry);
      continue;
    }
    if (std::exchange(entry->second, listing.hash) != listing.hash)
      look_through(folder, listing, found);
    ++entry;
  }
  return found;
}

std::vector<SiblingFile> LogTree::siblings_of(const std::string& log) {
  static const RE2 number(R"([-._]0*(\d{1,4}))");
  const std::string folder = std::filesystem::path(log).parent_path();
  const std::string name = std::filesystem::path(log).filename();
  const std::vector<std::string>& names = cache_.list(folder).files;
  std::vector<SiblingFile> numbered, dated, others;
  const std::string front = std::filesystem::path(name).stem();
  for (auto other = std::ranges::upper_bound(names, front);
       other != names.end() && other->starts_with(front); ++other) {
    if (*other == name || std::strchr(".-_", (*other)[front.size()]) == nullptr) continue;
    const std::string stem = without_packing(*other);
    const std::optional<std::string> suffix = rotation_suffix(name, stem);
    if (!suffix) continue;
    const bool is_counted = !suffix->empty() && ends_in_digit(*suffix);
    SiblingFile file{within(folder, *other), {}, stem == name || is_counted, stem != *other};
    // While both are there, the compressed file is still being written.
    const bool is_half_packed = file.is_packed && std::ranges::binary_search(names, stem);
    if (stem != name && (is_half_packed || logs_.contains(within(folder, stem)))) continue;
    if (other->ends_with(kTemporarySuffix)) continue;
    if (int value = 0; RE2::FullMatch(*suffix, number, &value)) file.number = value;
    const std::optional<FileStatus> status = status_of(file.path);
    if (!status) continue;
    file.status = *status;
    (file.number ? numbered : is_counted ? dated : others).push_back(file);
  }
  std::vector<SiblingFile> files = std::move(others);
  for (std::vector<SiblingFile>* kind : {&numbered, &dated}) {
    order_by_name(*kind);
    files.insert(files.end(), kind->begin(), kind->end());
  }
  std::ranges::stable_sort(files, {}, [](const SiblingFile& file) { return file.status.modified; });
  return files;
}

}  // namespace rasmine::io
