#include "io/live/followed_file.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "io/text/text_input.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/hash.hpp"

namespace rasmine::io {
namespace {

constexpr Micros kLongestRotation = 2 * kSecond;

// Where the reading of a log goes on.
struct ResumePoint {
  // Empty if there is nothing to read yet. If there is no more, it may be the file last read.
  std::optional<LogText> text;
  FilePosition position;
  // The text is another file's, from its start.
  bool is_next_file = false;
  // The file last read is nowhere to be found.
  bool has_lost_file = false;
  // The text is the log's own, and no rotated file's.
  bool is_live = false;
  // Why files that come before it cannot be read.
  std::vector<std::string> faults;
};

// One look at a log's files, any of which may be renamed meanwhile.
class RotationSearch {
 public:
  RotationSearch(const std::string& log, const FilePosition& position, LogTree& tree, Spool& spool)
      : log_(log), position_(position), tree_(tree), spool_(spool), files_(list()) {}

  ResumePoint run() {
    std::size_t index = 0;
    if (const std::optional<std::size_t> anchor = find_anchor()) {
      if (goes_on()) return std::move(point_);
      index = *anchor + 1;
    } else {
      point_.has_lost_file = position_.is_in_a_file();
      while (index < files_.size() && !is_live(index) && !is_recent(index)) ++index;
    }
    for (; index < files_.size(); ++index) {
      if (!files_[index].is_rotated) continue;
      note_missing_before(index);
      // A program goes on writing to a renamed file until it is told to open the new one.
      if (files_[index].status.size == 0) continue;
      // A copy that is made before truncating begins with what has been read.
      if (resume_in(index) ? goes_on() : begin_in(index)) break;
    }
    return std::move(point_);
  }

  // Whether what it found may be due to a rotation that is half done.
  bool is_in_doubt() {
    const auto is_same = [this](const SiblingFile& a, const SiblingFile& b) {
      return a.path == b.path && a.status.inode == b.status.inode &&
             (a.path == log_ || a.status.size == b.status.size);
    };
    return awaits_rename_ || !std::ranges::equal(files_, list(), is_same);
  }

 private:
  std::vector<SiblingFile> list() {
    // The log comes first, so that what it loses meanwhile is among the others.
    const std::optional<FileStatus> status = status_of(log_);
    std::vector<SiblingFile> files = tree_.siblings_of(log_);
    if (status) files.push_back({log_, *status});
    return files;
  }

  bool is_live(std::size_t index) const { return files_[index].path == log_; }
  bool is_recent(std::size_t index, Micros slack = 0) const {
    return files_[index].status.modified + slack >= position_.modified;
  }
  bool goes_on() const {
    return point_.text && (point_.is_live || point_.text->has_more(position_));
  }

  // Files may begin alike, as with a header, so the likeliest are tried first.
  std::optional<std::size_t> find_anchor() {
    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < files_.size(); ++i) order.push_back(i);
    std::ranges::sort(order, {}, [this](std::size_t i) {
      return std::tuple(files_[i].status.inode != position_.inode, !is_recent(i),
                        is_recent(i) ? i : files_.size() - i);
    });
    for (const std::size_t index : order) {
      if (resume_in(index)) return index;
    }
    // Lines written between a copy and the truncation may have been read, and be in neither file.
    for (std::size_t index = 0; index < files_.size() && !position_.first_bytes.empty(); ++index) {
      if (!is_live(index) && is_recent(index, kMinute) && begins_alike(index)) return index;
    }
    return std::nullopt;
  }

  bool begins_alike(std::size_t index) const {
    try {
      const std::string bytes = LogText::first_bytes_of(files_[index].path);
      return !bytes.empty() &&
             (position_.first_bytes.starts_with(bytes) || bytes.starts_with(position_.first_bytes));
    } catch (const InputError&) {
      return false;
    }
  }

  bool resume_in(std::size_t index) {
    // A state of the first layout knows an empty log by its inode alone.
    const bool is_known =
        position_.modified == kNever && files_[index].status.inode == position_.inode;
    try {
      return (position_.is_in_a_file() || is_known) && open(index, position_);
    } catch (const InputError&) {
      return false;
    }
  }

  bool begin_in(std::size_t index) {
    try {
      FilePosition start;
      start.first_bytes = LogText::first_bytes_of(files_[index].path);
      point_.is_next_file = !start.first_bytes.empty() && open(index, start);
    } catch (const InputError& error) {
      point_.faults.emplace_back(error.what());
    }
    return point_.is_next_file;
  }

  bool open(std::size_t index, const FilePosition& position) {
    std::optional<LogText> text = LogText::resume(files_[index].path, position, spool_);
    if (!text) return false;
    point_.position = position;
    point_.position.inode = text->inode();
    point_.position.modified = files_[index].status.modified;
    point_.text = std::move(text);
    point_.is_live = is_live(index);
    return true;
  }

  void note_missing_before(std::size_t index) {
    if (index == 0 || point_.has_lost_file || !position_.is_in_a_file()) return;
    const SiblingFile& older = files_[index - 1];
    const std::optional<int> number = files_[index].number;
    if (!number || !older.number || *older.number <= *number + 1) return;
    point_.faults.push_back(
        fmt::format("a file is missing between {} and {}", older.path, files_[index].path));
    awaits_rename_ = awaits_rename_ || present_time() < older.status.changed + kLongestRotation;
  }

  const std::string& log_;
  const FilePosition& position_;
  LogTree& tree_;
  Spool& spool_;
  std::vector<SiblingFile> files_;
  ResumePoint point_;
  bool awaits_rename_ = false;
};

// Finds the file that holds the position among a log and its rotated files, and the first after it
// if that has no more. While a rotation is under way, it waits for up to two seconds.
ResumePoint find_resume_point(const std::string& log, const FilePosition& position, LogTree& tree,
                              Spool& spool) {
  for (const Micros deadline = steady_time() + kLongestRotation;;) {
    RotationSearch search(log, position, tree, spool);
    ResumePoint point = search.run();
    const bool is_in_same_file =
        !point.is_next_file && point.text && point.text->has_more(position);
    if (is_in_same_file || !search.is_in_doubt() || steady_time() > deadline) return point;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

// The position at which all of the log's rotated files count as read.
FilePosition after_rotated_files(const std::string& log, LogTree& tree) {
  for (std::vector<SiblingFile> files = tree.siblings_of(log); !files.empty(); files.pop_back()) {
    const SiblingFile& file = files.back();
    if (!file.is_rotated) continue;
    try {
      const std::string bytes = LogText::first_bytes_of(file.path);
      if (!bytes.empty()) return {0, FilePosition::kPastEnd, {}, bytes, file.status.modified};
    } catch (const InputError&) {
      return {0, 0, {}, {}, file.status.modified + 1};
    }
  }
  return {};
}

constexpr std::size_t kSampleBytes = 16 << 10;

bool is_readable_now(const File& pipe) {
  pollfd request{pipe.descriptor(), POLLIN, 0};
  return poll(&request, 1, 0) > 0;
}

std::string whole_lines_at(const File& file, std::uint64_t offset) {
  std::string bytes = file.bytes_at(offset, kSampleBytes);
  if (const std::size_t end = bytes.find_last_of("\r\n"); end != bytes.npos) bytes.resize(end + 1);
  return bytes;
}

}  // namespace

FollowedFiles::FollowedFiles(const Notify& notify_user) : notify(notify_user), tree(notify_user) {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) spare_descriptors = limit.rlim_cur / 2;
}

bool FollowedFile::is_pipe(const std::string& path) {
  std::error_code error;
  return path == "-" || path == "/dev/stdin" || std::filesystem::is_other(path, error);
}

void FollowedFile::require_followable(const std::string& path) {
  if (is_pipe(path) || File::open(path).size() == 0 || TextInput(path).plain_offset()) return;
  throw InputError(path + " is compressed or UTF-16, so it cannot be followed; leave out --follow");
}

FollowedFile::FollowedFile(std::string path, FilePosition position, FollowedFiles& shared)
    : path_(std::move(path)), shared_(shared), position_(std::move(position)) {
  if (is_pipe(path_)) pipe_.emplace(File::open(path_));
  stays_open_ = shared_.spare_descriptors > 0;
  if (stays_open_) --shared_.spare_descriptors;
}

FollowedFile::~FollowedFile() {
  if (stays_open_) ++shared_.spare_descriptors;
}

void FollowedFile::seek_start() {
  if (pipe_) return;
  text_.reset();
  // In this order, a rotation in between costs nothing.
  position_ = after_rotated_files(path_, shared_.tree);
  try {
    const std::optional<FileStatus> status = status_of(path_);
    const std::string bytes = LogText::first_bytes_of(path_);
    if (status && !bytes.empty()) position_ = {status->inode, 0, {}, bytes, status->modified};
  } catch (const InputError&) {
    // The first read says why.
  }
}

std::string FollowedFile::seek_end() {
  seek_start();
  if (pipe_ || position_.offset != 0 || !position_.is_in_a_file()) return {};
  try {
    const File file = File::open(path_);
    const std::uint64_t size = file.size();
    const std::uint64_t offset = size - std::min<std::uint64_t>(size, kSampleBytes);
    const std::string last = whole_lines_at(file, offset);
    // All that it holds is the start of a line.
    if (offset == 0 && last.find_first_of("\r\n") == last.npos) return {};
    position_.offset = offset;
    position_.advance(last);
    return offset == 0 ? last : whole_lines_at(file, 0) + last.substr(last.find('\n') + 1);
  } catch (const InputError&) {
    return {};
  }
}

// While the log is missing, one may have come and been rotated away since the last look.
std::uint64_t FollowedFile::signature(const std::optional<FileStatus>& status) {
  if (status) return status->signature();
  std::uint64_t hash = 0;
  for (const SiblingFile& file : shared_.tree.siblings_of(path_))
    hash = combine_hashes(hash, file.status.signature());
  return hash;
}

bool FollowedFile::has_news() {
  if (pipe_) return is_readable_now(*pipe_);
  return signature(status_of(path_)) != signature_ ||
         (!is_live_ && text_ && text_->has_more(position_));
}

bool FollowedFile::is_gone() {
  return !pipe_ && !status_of(path_) && shared_.tree.siblings_of(path_).empty();
}

FollowedFile::ReadResult FollowedFile::read(std::span<char> buffer) {
  if (pipe_) return read_pipe(buffer);
  const ReadResult result = read_file(buffer);
  if (text_ && !stays_open_) text_->close();
  return result;
}

FollowedFile::ReadResult FollowedFile::read_file(std::span<char> buffer) {
  const std::optional<FileStatus> status = status_of(path_);
  signature_ = signature(status);
  if (text_) {
    const std::optional<std::size_t> count = text_->read(position_, buffer);
    is_live_ = count && status && status->inode == text_->inode();
    if (is_live_) position_.modified = status->modified;
    if (count > 0U) {
      position_.advance({buffer.data(), *count});
      return {ReadEvent::kData, *count};
    }
    if (is_live_ && !text_->is_packed()) return {ReadEvent::kIdle};
    if (!count) text_.reset();
  }
  return {move_on()};
}

ReadEvent FollowedFile::move_on() {
  ResumePoint point = find_resume_point(path_, position_, shared_.tree, shared_.spool);
  // Its last lines may have come during the search.
  if (text_ && text_->has_more(position_)) return ReadEvent::kData;
  const bool has_more = point.is_next_file || (point.text && point.text->has_more(position_));
  if (!has_more && !point.faults.empty() && point.faults.back() != last_fault_) {
    shared_.notify(last_fault_ = point.faults.back());
  }
  if (has_more) {
    last_fault_.clear();
    for (const std::string& fault : point.faults) report_gap(fault);
    if (!point.text->fault().empty()) report_gap(point.text->fault());
  }
  if (point.is_next_file && point.has_lost_file) {
    if (text_ && point.is_live) {
      shared_.notify(fmt::format(
          "{}: the last file was read to its end, and is no longer beside the log; if it was "
          "rotated again meanwhile, those lines are lost",
          path_));
    } else {
      report_gap(fmt::format(
          "it was truncated or replaced, and no copy of what was last read is beside it; reading "
          "{} from the start",
          point.is_live ? "it" : "the oldest later file"));
    }
  }
  if (!point.text) return ReadEvent::kIdle;
  text_ = std::move(point.text);
  position_ = std::move(point.position);
  is_live_ = point.is_live;
  return point.is_next_file ? ReadEvent::kNextFile : has_more ? ReadEvent::kData : ReadEvent::kIdle;
}

void FollowedFile::report_gap(const std::string& cause) {
  ++shared_.gaps;
  shared_.notify(fmt::format("{}: lines may be lost: {}", path_, cause));
}

FollowedFile::ReadResult FollowedFile::read_pipe(std::span<char> buffer) {
  if (!is_readable_now(*pipe_)) return {ReadEvent::kIdle};
  const ssize_t count = ::read(pipe_->descriptor(), buffer.data(), buffer.size());
  if (count > 0) return {ReadEvent::kData, static_cast<std::size_t>(count)};
  if (count == 0) return {ReadEvent::kEnd};
  if (errno == EINTR || errno == EAGAIN) return {ReadEvent::kIdle};
  throw InputError(describe_failure("read", path_));
}

}  // namespace rasmine::io
