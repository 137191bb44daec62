#include "io/files/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "io/files/access.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace fs = std::filesystem;
namespace {

// A device or a pipe, such as /dev/stdout, is written in place rather than replaced.
fs::path temporary_for(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(fs::symlink_status(path, ignored)) &&
      (!fs::is_regular_file(path, ignored) || path.string().starts_with("/dev/std"))) {
    return {};
  }
  return fmt::format("{}.{}{}", path.string(), getpid(), kTemporarySuffix);
}

std::vector<std::string> files_below(const std::string& folder) {
  std::vector<std::string> files;
  try {
    for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file()) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("cannot list {}: {}", folder, error.code().message()));
  }
  if (files.empty()) throw InputError(fmt::format("the folder {} holds no files", folder));
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace

std::string describe_failure(std::string_view verb, const std::string& path) {
  return fmt::format("cannot {} {}: {}", verb, path, std::strerror(errno));
}

File File::open_with(const std::string& path, int flags, std::string_view verb) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (descriptor < 0) throw InputError(describe_failure(verb, path));
  return {descriptor, path};
}

File File::open(const std::string& path) {
  if (path == "-") return {fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input"};
  return open_with(path, O_RDONLY, "read");
}

File File::create(const std::string& path) {
  return open_with(path, O_WRONLY | O_CREAT | O_TRUNC, "write");
}

File File::update(const std::string& path) {
  return open_with(path, O_RDWR | O_CREAT, "write");
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

void File::fail(std::string_view verb) const {
  throw std::runtime_error(describe_failure(verb, path_));
}

bool File::is_regular() const {
  struct stat status {};
  return fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
}

std::uint64_t File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail("examine");
  return status.st_size;
}

std::size_t File::read(std::span<char> buffer) {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count = ::read(descriptor_, &buffer[done], buffer.size() - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw InputError(describe_failure("read", path_));
    done += std::max<ssize_t>(count, 0);
  }
  return done;
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count =
        pread(descriptor_, &buffer[done], buffer.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail("read");
    done += std::max<ssize_t>(count, 0);
  }
  return done;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail("write");
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void File::write_at(std::uint64_t offset, std::string_view bytes) {
  if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail("write");
  write(bytes);
}

bool File::try_lock() {
  struct flock whole_file {};
  whole_file.l_type = F_WRLCK;
  // The ranks of a killed job can outlive its launcher for a moment.
  for (int attempt = 0; attempt < 40; ++attempt) {
    if (fcntl(descriptor_, F_OFD_SETLK, &whole_file) == 0) return true;
    if (errno != EAGAIN && errno != EACCES) return true;
    usleep(50'000);
  }
  return false;
}

void File::sync() {
  // EINVAL: the file system cannot sync this kind of file.
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail("write");
}

AtomicFile::AtomicFile(const fs::path& path)
    : path_(path),
      temporary_(temporary_for(path)),
      file_(File::create(temporary_.empty() ? path : temporary_)) {}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::commit() {
  if (temporary_.empty()) return;
  set_access(temporary_, path_);
  file_.sync();
  rename_durably(temporary_, path_);
  temporary_.clear();
}

void rename_durably(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    throw std::runtime_error(describe_failure("write", to));
  }
  File::open(fs::absolute(to).parent_path()).sync();
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

std::string read_file(const fs::path& path) {
  const File file = File::open(path);
  if (!file.is_regular()) throw InputError(fmt::format("{} is not a file", path.string()));
  std::string bytes(file.size(), '\0');
  bytes.resize(file.read_at(0, bytes));
  return bytes;
}

std::string read_head(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};
  std::string head(4096, '\0');
  head.resize(File::open(path).read_at(0, head));
  return head;
}

bool begins_like(const fs::path& path, const std::string& mark) {
  return RE2::PartialMatch(read_head(path), RE2("^(?:" + mark + ")", RE2::Latin1));
}

void require_replaceable(const fs::path& path, const std::string& mark,
                         std::string_view what_and_remedy) {
  if (read_head(path).empty() || begins_like(path, mark)) return;
  throw InputError(fmt::format("{} exists and is no {}", path.string(), what_and_remedy));
}

std::vector<std::string> expand_inputs(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    struct stat status {};
    if (path != "-" && stat(path.c_str(), &status) != 0) {
      throw InputError(describe_failure("read", path));
    }
    const auto found = S_ISDIR(status.st_mode) ? files_below(path) : std::vector{path};
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

}  // namespace rasmine::io
