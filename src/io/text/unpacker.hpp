#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "io/files/file.hpp"
#include "kernels/base/byte_buffer.hpp"

struct archive;
struct inflate_state;

namespace rasmine::io {

// Inflates a gzip file with ISA-L, and passes any other file on as it is. libarchive's own gzip
// filter is several times slower and does not check the CRC.
class Gunzip {
 public:
  Gunzip(File& file, std::string name);
  ~Gunzip();

  // The next bytes, valid until the next call, and none at the end. Throws InputError for damage.
  std::string_view next();
  // The same bytes without a copy in between. Fills the buffer unless they end first.
  std::size_t read(std::span<char> buffer);
  // Nothing follows. It may not know that yet.
  bool is_at_end() const { return file_has_ended_ && unread_.empty() && !in_member_; }

  bool is_gzip() const { return inflater_ != nullptr; }
  // How much of the file itself has been used.
  std::uint64_t file_offset() const { return bytes_read_ - unread_.size(); }

 private:
  void refill();
  bool begin_member();
  std::size_t inflate(std::span<char> output);

  File& file_;
  std::string name_;
  ByteBuffer input_;
  ByteBuffer output_;
  std::span<char> unread_;
  std::uint64_t bytes_read_ = 0;
  std::unique_ptr<inflate_state> inflater_;
  bool in_member_ = false;
  bool file_has_ended_ = false;
};

// The bytes of a plain, gzip, zstd, xz, bzip2, zip or tar file. An archive's members follow each
// other, each on a new line, and may be compressed themselves. A damaged or truncated file throws
// InputError.
class Unpacker {
 public:
  Unpacker(File& file, const std::string& name);
  Unpacker(const Unpacker&) = delete;

  // Fills the buffer unless the data ends first.
  std::size_t read(std::span<char> buffer);
  // The file holds just these bytes.
  bool is_plain() const { return compressions() == 0; }
  // How many times over the bytes were compressed, or -1 if they are an archive's members.
  int compressions() const;
  // How much of the file itself has been read.
  std::uint64_t file_offset() const { return gunzip_.file_offset(); }

 private:
  bool open_next_member();
  void begin_member();
  std::size_t read_from(archive* reader, std::span<char> buffer);
  std::size_t read_member(std::span<char> buffer);
  std::string_view next_of_member();
  void check_remainder();
  template <std::string_view (Unpacker::*next_block)()>
  void open_over(archive* reader);
  std::string_view next_packed();
  std::string_view next_unpacked();
  [[noreturn]] void fail(archive* reader) const;

  std::string name_;
  Gunzip gunzip_;
  std::string_view first_block_;
  std::exception_ptr read_failure_;
  // The first undoes any compression but gzip, and the second finds the members in what it gives.
  // Both are null for text that is plain or just gzip.
  std::unique_ptr<archive, int (*)(archive*)> filters_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::string_view first_unpacked_;
  bool has_unpacked_all_ = false;
  bool in_member_ = false;
  // What was read of the member to see what it is, and is still to be given out.
  std::string member_head_;
  // Unpacks a member that is compressed, from blocks of it.
  std::unique_ptr<archive, int (*)(archive*)> member_filters_;
  std::string member_block_;
  bool has_packed_member_ = false;
  char last_byte_ = '\n';
};

}  // namespace rasmine::io
