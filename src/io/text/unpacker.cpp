#include "io/text/unpacker.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

constexpr std::size_t kInputBytes = 128 << 10;
constexpr std::size_t kOutputBytes = 256 << 10;
// ISA-L 2.30 misreads a member's header that comes in two parts. This holds the longest.
constexpr std::size_t kHeaderBytes = 72 << 10;

[[noreturn]] void refuse_damaged(const std::string& name, std::string_view cause) {
  throw InputError(fmt::format("{} is truncated or damaged: {}", name, cause));
}

bool starts_member(std::span<const char> bytes) {
  return std::string_view(bytes.data(), bytes.size()).starts_with("\x1f\x8b");
}

constexpr std::size_t kTarHeaderBytes = 512;
constexpr std::size_t kTarMarkOffset = 257;
constexpr std::size_t kMemberBlockBytes = 64 << 10;

// Folders, and the "._name" and ".DS_Store" files that macOS adds to its archives, hold no text.
bool holds_text(archive_entry* entry) {
  const char* path = archive_entry_pathname(entry);
  return archive_entry_filetype(entry) == AE_IFREG &&
         (path == nullptr || !std::filesystem::path(path).filename().string().starts_with('.'));
}

bool is_packed(std::string_view head) {
  using namespace std::string_view_literals;
  constexpr std::array kMarks{"\x1f\x8b\x08"sv, "\x28\xb5\x2f\xfd"sv, "\xfd\x37zXZ"sv,
                              "\x04\x22\x4d\x18"sv, "PK\x03\x04"sv};
  return std::ranges::any_of(kMarks, [&](auto mark) { return head.starts_with(mark); }) ||
         (head.starts_with("BZh") && head.size() >= 10 && head.substr(4, 6) == "1AY&SY");
}

// Every header that libarchive looks for begins with a mark or has a NUL in its first 512 bytes.
bool is_evidently_text(std::string_view head, bool is_all) {
  head = head.substr(0, kTarHeaderBytes);
  return (is_all || head.size() == kTarHeaderBytes) && !head.empty() &&
         static_cast<unsigned char>(head[0]) >= '\t' && head.find('\0') == head.npos &&
         !is_packed(head) && !head.starts_with("PK") && !head.starts_with("BZh");
}

// Passes on as they are any bytes for which it is given no other format.
archive* new_archive_reader() {
  archive* const reader = archive_read_new();
  if (reader == nullptr) throw std::bad_alloc();
  archive_read_support_format_raw(reader);
  archive_read_support_format_empty(reader);
  return reader;
}

archive* new_filter_reader() {
  archive* const reader = new_archive_reader();
  archive_read_support_filter_zstd(reader);
  archive_read_support_filter_xz(reader);
  archive_read_support_filter_bzip2(reader);
  archive_read_support_filter_lz4(reader);
  return reader;
}

}  // namespace

Gunzip::Gunzip(File& file, std::string name)
    : file_(file), name_(std::move(name)), input_(kInputBytes) {
  refill();
  if (!starts_member(unread_)) return;
  inflater_ = std::make_unique_for_overwrite<inflate_state>();
  output_.resize(kOutputBytes);
}

Gunzip::~Gunzip() = default;

void Gunzip::refill() {
  if (file_has_ended_) return;
  const std::size_t kept = unread_.size();
  std::copy(unread_.begin(), unread_.end(), input_.begin());
  const std::size_t added = file_.read(std::span(input_).subspan(kept));
  bytes_read_ += added;
  file_has_ended_ = kept + added < input_.size();
  unread_ = std::span(input_).first(kept + added);
}

// Files that were joined with cat have several members, and those from tape end in NULs.
bool Gunzip::begin_member() {
  while (true) {
    if (unread_.size() < kHeaderBytes) refill();
    if (unread_.empty()) return false;
    if (unread_.front() != 0) break;
    unread_ = {std::ranges::find_if(unread_, [](char byte) { return byte != 0; }), unread_.end()};
  }
  if (!starts_member(unread_)) refuse_damaged(name_, "other data follows the compressed data");
  isal_inflate_init(inflater_.get());
  inflater_->crc_flag = ISAL_GZIP;
  return in_member_ = true;
}

std::size_t Gunzip::inflate(std::span<char> output) {
  output = output.first(std::min<std::size_t>(output.size(), INT32_MAX));
  if (unread_.empty()) refill();
  const bool at_end = unread_.empty();
  inflate_state& state = *inflater_;
  state.next_in = reinterpret_cast<std::uint8_t*>(unread_.data());
  state.avail_in = unread_.size();
  state.next_out = reinterpret_cast<std::uint8_t*>(output.data());
  state.avail_out = output.size();
  const int status = isal_inflate(&state);
  if (status == ISAL_INCORRECT_CHECKSUM) refuse_damaged(name_, "its checksum does not match");
  if (status != ISAL_DECOMP_OK) refuse_damaged(name_, "the compressed data is invalid");
  unread_ = unread_.last(state.avail_in);
  in_member_ = state.block_state != ISAL_BLOCK_FINISH;
  const std::size_t made = output.size() - state.avail_out;
  if (in_member_ && at_end && made == 0) refuse_damaged(name_, "unexpected end of file");
  return made;
}

std::string_view Gunzip::next() {
  if (!is_gzip()) {
    if (unread_.empty()) refill();
    const std::span<char> bytes = std::exchange(unread_, {});
    return {bytes.data(), bytes.size()};
  }
  while (in_member_ || begin_member()) {
    if (const std::size_t made = inflate(output_); made > 0) return {output_.data(), made};
  }
  return {};
}

std::size_t Gunzip::read(std::span<char> buffer) {
  std::size_t done = 0;
  if (is_gzip()) {
    while (done < buffer.size() && (in_member_ || begin_member())) {
      done += inflate(buffer.subspan(done));
    }
    return done;
  }
  done = std::min(buffer.size(), unread_.size());
  std::copy_n(unread_.begin(), done, buffer.begin());
  unread_ = unread_.subspan(done);
  const std::size_t added = file_has_ended_ ? 0 : file_.read(buffer.subspan(done));
  bytes_read_ += added;
  file_has_ended_ |= done + added < buffer.size();
  return done + added;
}

Unpacker::Unpacker(File& file, const std::string& name)
    : name_(name),
      gunzip_(file, name),
      first_block_(gunzip_.next()),
      filters_(nullptr, archive_read_free),
      archive_(nullptr, archive_read_free),
      member_filters_(nullptr, archive_read_free) {
  if (is_evidently_text(first_block_, gunzip_.is_at_end())) return;
  filters_.reset(new_filter_reader());
  open_over<&Unpacker::next_packed>(filters_.get());
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(filters_.get(), &entry);
  if (status < ARCHIVE_WARN || read_failure_) fail(filters_.get());
  has_unpacked_all_ = status == ARCHIVE_EOF;
  first_unpacked_ = next_unpacked();

  archive_.reset(new_archive_reader());
  archive_read_support_format_zip_streamable(archive_.get());
  // A crash can leave NULs at the start of a log, which would pass for the end of a tar file.
  if (!first_unpacked_.starts_with('\0')) archive_read_support_format_tar(archive_.get());
  open_over<&Unpacker::next_unpacked>(archive_.get());
  in_member_ = open_next_member();
}

// An exception must not pass through libarchive, so it waits for fail().
template <std::string_view (Unpacker::*next_block)()>
void Unpacker::open_over(archive* reader) {
  const auto on_read = [](archive*, void* data, const void** block) -> la_ssize_t {
    Unpacker& self = *static_cast<Unpacker*>(data);
    try {
      const std::string_view bytes = (self.*next_block)();
      *block = bytes.data();
      return std::ssize(bytes);
    } catch (...) {
      self.read_failure_ = std::current_exception();
      return -1;
    }
  };
  if (archive_read_open(reader, this, nullptr, on_read, nullptr) != ARCHIVE_OK) fail(reader);
}

std::string_view Unpacker::next_packed() {
  return first_block_.empty() ? gunzip_.next() : std::exchange(first_block_, {});
}

std::string_view Unpacker::next_unpacked() {
  if (!first_unpacked_.empty() || has_unpacked_all_) return std::exchange(first_unpacked_, {});
  const void* block = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  const int status = archive_read_data_block(filters_.get(), &block, &size, &offset);
  if (status < ARCHIVE_OK || read_failure_) fail(filters_.get());
  has_unpacked_all_ = status == ARCHIVE_EOF;
  return {static_cast<const char*>(block), size};
}

// A tar file ends before the gzip trailer that holds its checksum.
void Unpacker::check_remainder() {
  if (read_failure_) fail(archive_.get());
  while (gunzip_.is_gzip() && !gunzip_.next().empty()) {
  }
}

bool Unpacker::open_next_member() {
  for (archive_entry* entry = nullptr;;) {
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) {
      check_remainder();
      return false;
    }
    if (status < ARCHIVE_WARN) fail(archive_.get());
    if (!holds_text(entry)) continue;
    begin_member();
    return true;
  }
}

std::size_t Unpacker::read_from(archive* reader, std::span<char> buffer) {
  const la_ssize_t count = archive_read_data(reader, buffer.data(), buffer.size());
  if (count < 0) fail(reader);
  return count;
}

void Unpacker::begin_member() {
  const auto head_of = [this](archive* reader) {
    std::string head(kTarHeaderBytes, '\0');
    head.resize(read_from(reader, head));
    return head;
  };
  member_filters_.reset();
  member_head_ = head_of(archive_.get());
  if (is_packed(member_head_)) {
    has_packed_member_ = true;
    member_filters_.reset(new_filter_reader());
    archive_read_support_filter_gzip(member_filters_.get());
    open_over<&Unpacker::next_of_member>(member_filters_.get());
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(member_filters_.get(), &entry);
    if (status < ARCHIVE_WARN || read_failure_) fail(member_filters_.get());
    if (status == ARCHIVE_EOF) return member_filters_.reset();
    member_head_ = head_of(member_filters_.get());
  }
  const bool is_tar = member_head_.size() == kTarHeaderBytes &&
                      member_head_.compare(kTarMarkOffset, 5, "ustar") == 0 &&
                      member_head_.find('\0') != member_head_.npos;
  if (is_tar || is_packed(member_head_))
    throw InputError(name_ + " holds another archive; unpack it and give the folder");
}

std::string_view Unpacker::next_of_member() {
  member_block_ = std::exchange(member_head_, {});
  if (member_block_.empty()) {
    member_block_.resize(kMemberBlockBytes);
    member_block_.resize(read_from(archive_.get(), member_block_));
  }
  return member_block_;
}

std::size_t Unpacker::read_member(std::span<char> buffer) {
  if (member_head_.empty())
    return read_from(member_filters_ ? member_filters_.get() : archive_.get(), buffer);
  const std::size_t count = member_head_.copy(buffer.data(), buffer.size());
  member_head_.erase(0, count);
  return count;
}

std::size_t Unpacker::read(std::span<char> buffer) {
  std::size_t done = 0;
  if (!archive_) {
    done = first_block_.copy(buffer.data(), buffer.size());
    first_block_.remove_prefix(done);
    return done + gunzip_.read(buffer.subspan(done));
  }
  while (in_member_ && done < buffer.size()) {
    if (const std::size_t count = read_member(buffer.subspan(done))) {
      done += count;
      last_byte_ = buffer[done - 1];
      continue;
    }
    in_member_ = open_next_member();
    if (in_member_ && last_byte_ != '\n') buffer[done++] = last_byte_ = '\n';
  }
  return done;
}

int Unpacker::compressions() const {
  const int outer = gunzip_.is_gzip() ? 1 : 0;
  if (!archive_) return outer;
  const int format = archive_format(archive_.get());
  if (has_packed_member_ || (format != ARCHIVE_FORMAT_RAW && format != ARCHIVE_FORMAT_EMPTY))
    return -1;
  return outer + archive_filter_count(filters_.get()) - 1;
}

void Unpacker::fail(archive* reader) const {
  if (read_failure_) std::rethrow_exception(read_failure_);
  const char* cause = archive_error_string(reader);
  refuse_damaged(name_, cause != nullptr ? cause : "unexpected end of file");
}

}  // namespace rasmine::io
