#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rasmine::io {

// "cannot VERB PATH: " and the cause in errno.
std::string describe_failure(std::string_view verb, const std::string& path);

// An open file. Failing to open throws InputError, and every error names the path.
class File {
 public:
  // "-" is standard input.
  static File open(const std::string& path);
  // These two make a file that only its owner can read.
  static File create(const std::string& path);
  // Creates it if it is missing, and keeps what it holds.
  static File update(const std::string& path);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  bool is_regular() const;
  std::uint64_t size() const;

  // Both fill the buffer unless the file ends first.
  std::size_t read(std::span<char> buffer);
  std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const;
  void write(std::string_view bytes);
  void write_at(std::uint64_t offset, std::string_view bytes);
  void sync();
  // Locks it until it is closed or the process dies. False only if another holds the lock: a file
  // system without locks, such as Lustre mounted without flock, is used unlocked.
  bool try_lock();

 private:
  File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  static File open_with(const std::string& path, int flags, std::string_view verb);
  [[noreturn]] void fail(std::string_view verb) const;

  int descriptor_;
  std::string path_;
};

// Appears under its name, whole, synced and with the mode of set_access(), on commit, or not at
// all.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();

  int descriptor() const { return file_.descriptor(); }
  void write(std::string_view bytes) { file_.write(bytes); }
  void commit();

 private:
  std::filesystem::path path_;
  // Empty once there is nothing to remove.
  std::filesystem::path temporary_;
  File file_;
};

inline constexpr std::string_view kTemporarySuffix = ".partial";

// Renames, and syncs the folder so that the new name survives a crash.
void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to);

void write_file(const std::filesystem::path& path, std::string_view bytes);
std::string read_file(const std::filesystem::path& path);
// The first few kB. Nothing unless `path` is a regular file.
std::string read_head(const std::filesystem::path& path);

// Whether the file's head matches `mark`, a regular expression over bytes, from its start.
bool begins_like(const std::filesystem::path& path, const std::string& mark);
// Throws InputError if writing to `path` would destroy anything but a file that begins like `mark`.
// The message reads "PATH exists and is no " and then `what_and_remedy`.
void require_replaceable(const std::filesystem::path& path, const std::string& mark,
                         std::string_view what_and_remedy);

// Replaces each folder by the files below it, sorted, leaving out hidden ones. Throws InputError
// for a missing path or a folder with no files.
std::vector<std::string> expand_inputs(const std::vector<std::string>& paths);

}  // namespace rasmine::io
