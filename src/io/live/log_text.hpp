#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/files/file.hpp"
#include "kernels/base/fields.hpp"
#include "kernels/base/time.hpp"

namespace rasmine::io {

class Unpacker;

// How far a log has been read. The bytes tell the file again under any name, even as a copy.
struct FilePosition {
  // As an offset: nothing of this file is to be read, however long it is.
  static constexpr std::uint64_t kPastEnd = UINT64_MAX;

  std::uint64_t inode = 0;
  std::uint64_t offset = 0;
  std::string last_bytes;
  std::string first_bytes{};
  // No later file was last written before this. It is kNever where a state does not tell.
  Micros modified = kLongAgo;

  bool is_in_a_file() const { return offset > 0 || !first_bytes.empty(); }
  void advance(std::string_view bytes);

  // The fields of the first state layout. Later ones save the others apart.
  RASMINE_FIELDS(inode, offset, last_bytes)
};

// One nameless file under $TMPDIR for all unpacked text, so that thousands of compressed files can
// be read side by side with no descriptor and no decompressor for each.
class Spool {
 public:
  // Its space is freed with it.
  struct Extent {
    std::shared_ptr<File> file;
    std::uint64_t begin = 0;
    std::uint64_t size = 0;
    ~Extent();
  };
  // Takes all that is left. If the file is damaged or the disk is full, it sets `fault` and keeps
  // what came before.
  std::shared_ptr<const Extent> take(Unpacker& unpacker, std::string& fault);

 private:
  std::weak_ptr<File> file_;
};

// The bytes of one file of a log, plain or compressed.
class LogText {
 public:
  // Empty unless the file holds the position. Both throw InputError if it cannot be read.
  static std::optional<LogText> resume(const std::string& path, const FilePosition& position,
                                       Spool& spool);
  // The bytes that FilePosition::first_bytes would be.
  static std::string first_bytes_of(const std::string& path);

  // Returns nothing if the file no longer holds the position, or is gone.
  std::optional<std::size_t> read(const FilePosition& position, std::span<char> buffer);
  bool has_more(const FilePosition& position) const;
  // Gives up the descriptor. The next read opens the path again.
  void close() { file_.reset(); }

  bool is_packed() const { return unpacked_ != nullptr; }
  std::uint64_t inode() const { return inode_; }
  // Why the rest of a compressed file is missing, if it is.
  const std::string& fault() const { return fault_; }

 private:
  explicit LogText(std::string path) : path_(std::move(path)) { open(); }
  void open();

  std::string path_;
  std::uint64_t inode_ = 0;
  std::unique_ptr<File> file_;
  // Of a compressed file, the text from `unpacked_from_` on.
  std::shared_ptr<const Spool::Extent> unpacked_;
  std::uint64_t unpacked_from_ = 0;
  std::string fault_;
};

}  // namespace rasmine::io
