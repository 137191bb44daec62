#include "io/live/log_text.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "io/text/unpacker.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

constexpr std::size_t kFirstBytes = 256;
constexpr std::size_t kLastBytes = 1024;
constexpr std::size_t kUnpackStepBytes = 16 << 10;

bool holds(const File& file, const FilePosition& position) {
  const auto has_at = [&](std::uint64_t offset, const std::string& expected) {
    return file.bytes_at(offset, expected.size()) == expected;
  };
  return has_at(position.offset - position.last_bytes.size(), position.last_bytes) &&
         has_at(0, position.first_bytes);
}

// Leaves the unpacker at the position, if the text holds it.
bool unpack_to(Unpacker& unpacker, const FilePosition& position) {
  FilePosition found;
  std::string bytes;
  while (found.offset < position.offset) {
    bytes.resize(std::min<std::uint64_t>(position.offset - found.offset, kUnpackStepBytes));
    if (unpacker.read(bytes) != bytes.size()) return false;
    found.advance(bytes);
  }
  return found.last_bytes.ends_with(position.last_bytes);
}

}  // namespace

void FilePosition::advance(std::string_view bytes) {
  if (offset <= first_bytes.size() && offset + bytes.size() > first_bytes.size()) {
    first_bytes.append(bytes.substr(first_bytes.size() - offset, kFirstBytes - first_bytes.size()));
  }
  offset += bytes.size();
  bytes.remove_prefix(bytes.size() - std::min(bytes.size(), kLastBytes));
  last_bytes.erase(0, last_bytes.size() - std::min(last_bytes.size(), kLastBytes - bytes.size()));
  last_bytes.append(bytes);
}

Spool::Extent::~Extent() {
  if (size == 0) return;
  // Where this fails, the space is freed with the last range.
  fallocate(file->descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
            static_cast<off_t>(begin), static_cast<off_t>(size));
}

std::shared_ptr<const Spool::Extent> Spool::take(Unpacker& unpacker, std::string& fault) {
  const auto range = std::make_shared<Extent>();
  std::string bytes(kUnpackStepBytes, '\0');
  try {
    while (const std::size_t count = unpacker.read(bytes)) {
      if (!range->file) {
        file_ = range->file =
            file_.expired() ? std::make_shared<File>(File::nameless()) : file_.lock();
        range->begin = range->file->size();
      }
      range->file->write_at(range->begin + range->size, {bytes.data(), count});
      range->size += count;
    }
  } catch (const std::exception& error) {
    fault = error.what();
  }
  return range;
}

std::string LogText::first_bytes_of(const std::string& path) {
  File file = File::open(path);
  std::string bytes(kFirstBytes, '\0');
  bytes.resize(Unpacker(file, path).read(bytes));
  return bytes;
}

std::optional<LogText> LogText::resume(const std::string& path, const FilePosition& position,
                                       Spool& spool) {
  if (position.offset == FilePosition::kPastEnd) return std::nullopt;
  LogText text(path);
  Unpacker unpacker(*text.file_, path);
  if (unpacker.is_plain()) {
    if (!holds(*text.file_, position)) return std::nullopt;
    return text;
  }
  if (!first_bytes_of(path).starts_with(position.first_bytes) || !unpack_to(unpacker, position))
    return std::nullopt;
  text.unpacked_ = spool.take(unpacker, text.fault_);
  text.unpacked_from_ = position.offset;
  text.close();
  return text;
}

void LogText::open() {
  file_ = std::make_unique<File>(File::open(path_));
  inode_ = file_->inode();
}

std::optional<std::size_t> LogText::read(const FilePosition& position, std::span<char> buffer) {
  if (unpacked_) {
    const std::uint64_t offset = position.offset - unpacked_from_;
    const std::size_t count = std::min<std::uint64_t>(buffer.size(), unpacked_->size - offset);
    return count == 0 ? 0
                      : unpacked_->file->read_at(unpacked_->begin + offset, buffer.first(count));
  }
  try {
    if (!file_) open();
    const std::size_t count = file_->read_at(position.offset, buffer);
    // Checked afterwards, so that no truncation can slip in between.
    if (holds(*file_, position)) return count;
  } catch (const std::exception&) {
    // It was rotated away, or on NFS removed by another host. The caller looks for it.
  }
  return std::nullopt;
}

bool LogText::has_more(const FilePosition& position) const {
  if (unpacked_) return unpacked_from_ + unpacked_->size > position.offset;
  if (struct stat status{}; file_) {
    return fstat(file_->descriptor(), &status) == 0 &&
           static_cast<std::uint64_t>(status.st_size) > position.offset;
  }
  const std::optional<FileStatus> status = status_of(path_);
  return status && status->inode == inode_ && status->size > position.offset;
}

}  // namespace rasmine::io
