#include "io/text/packed_parts.hpp"

#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <boost/endian/conversion.hpp>
#include <memory>
#include <span>

#include "io/text/text_input.hpp"

namespace rasmine::io {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t kLeastPartBytes = 8 << 10;
constexpr std::uint64_t kLargestXzIndexBytes = 16 << 20;

const std::uint8_t* as_unsigned(const char* bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes);
}

// Takes a file's blocks in order. Each goes to the equal share of the file that holds its middle.
class PartCutter {
 public:
  PartCutter(std::uint64_t file_bytes, std::uint64_t parts)
      : share_bytes_(file_bytes / parts + 1) {}

  void add(const PackedPart& block) {
    const std::uint64_t share = (block.begin + block.end) / 2 / share_bytes_;
    if (!parts_.empty() && parts_.back().end == block.begin &&
        (share == share_ || parts_.back().end - parts_.back().begin < kLeastPartBytes)) {
      parts_.back().end = block.end;
    } else {
      parts_.push_back(block);
    }
    share_ = share;
  }

  std::vector<PackedPart> take() { return std::move(parts_); }

 private:
  std::uint64_t share_bytes_;
  std::uint64_t share_ = 0;
  std::vector<PackedPart> parts_;
};

// A bgzf block is a gzip member whose extra field "BC" holds its size less one.
bool list_bgzf_blocks(const File& file, PartCutter& cutter) {
  const std::uint64_t size = file.size();
  for (std::uint64_t at = 0; at < size;) {
    const std::string header = file.bytes_at(at, 18);
    if (header.size() < 18 || !header.starts_with("\x1f\x8b\x08\x04") ||
        header.substr(12, 4) != "BC\x02\0"sv) {
      return false;
    }
    const std::uint64_t end = at + boost::endian::load_little_u16(as_unsigned(&header[16])) + 1;
    cutter.add({std::exchange(at, end), end, Codec::kBgzf});
  }
  return true;
}

// The library hops from block to block of a frame, so it needs the file mapped and not read.
bool list_zstd_frames(const std::string& path, std::uint64_t most_text_bytes, PartCutter& cutter) {
  MappedFile file(path);
  for (std::uint64_t at = 0; at < file.bytes().size(); file.release_before(at)) {
    const std::string_view rest = file.bytes().substr(at, most_text_bytes);
    const auto text_bytes = ZSTD_getFrameContentSize(rest.data(), rest.size());
    if (text_bytes != ZSTD_CONTENTSIZE_UNKNOWN && text_bytes > most_text_bytes) return false;
    const std::size_t bytes = ZSTD_findFrameCompressedSize(rest.data(), rest.size());
    if (ZSTD_isError(bytes) != 0) return false;
    cutter.add({at, at + bytes, Codec::kZstd});
    at += bytes;
  }
  return true;
}

// Each stream ends in an index of its blocks, so the file is read from the back.
bool list_xz_blocks(const File& file, std::uint64_t most_text_bytes, PartCutter& cutter) {
  constexpr std::uint64_t kEdgeBytes = LZMA_STREAM_HEADER_SIZE;
  const auto read_edge = [&](std::uint64_t at, const auto& decode, lzma_stream_flags& flags) {
    const std::string bytes = file.bytes_at(at, kEdgeBytes);
    return bytes.size() == kEdgeBytes && decode(&flags, as_unsigned(bytes.data())) == LZMA_OK;
  };
  std::vector<PackedPart> blocks;
  for (std::uint64_t end = file.size(); end > 0;) {
    lzma_stream_flags footer{};
    if (end < kEdgeBytes || !read_edge(end - kEdgeBytes, lzma_stream_footer_decode, footer) ||
        footer.backward_size > std::min(end - kEdgeBytes, kLargestXzIndexBytes)) {
      return false;
    }
    const std::string bytes =
        file.bytes_at(end - kEdgeBytes - footer.backward_size, footer.backward_size);
    lzma_index* decoded = nullptr;
    std::size_t used = 0;
    if (std::uint64_t memory = most_text_bytes;
        lzma_index_buffer_decode(&decoded, &memory, nullptr, as_unsigned(bytes.data()), &used,
                                 bytes.size()) != LZMA_OK) {
      return false;
    }
    const std::shared_ptr<lzma_index> index(decoded, [](auto* i) { lzma_index_end(i, nullptr); });
    if (lzma_index_stream_size(decoded) > end) return false;
    end -= lzma_index_stream_size(decoded);
    lzma_stream_flags header{};
    if (!read_edge(end, lzma_stream_header_decode, header) || header.check != footer.check) {
      return false;
    }
    lzma_index_iter entry;
    lzma_index_iter_init(&entry, decoded);
    while (lzma_index_iter_next(&entry, LZMA_INDEX_ITER_BLOCK) == 0) {
      if (entry.block.uncompressed_size > most_text_bytes) return false;
      const std::uint64_t begin = end + entry.block.compressed_stream_offset;
      blocks.push_back({begin, begin + entry.block.total_size, Codec::kXz, footer.check});
    }
  }
  std::ranges::sort(blocks, {}, &PackedPart::begin);
  for (const PackedPart& block : blocks) cutter.add(block);
  return true;
}

// Each of these fills the front of `room` and moves it on. False for damage or too little room.

bool unpack_bgzf(std::span<char> packed, std::span<char>& room) {
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  while (!packed.empty()) {
    isal_inflate_init(state.get());
    state->crc_flag = ISAL_GZIP;
    state->next_in = reinterpret_cast<std::uint8_t*>(packed.data());
    state->avail_in = packed.size();
    state->next_out = reinterpret_cast<std::uint8_t*>(room.data());
    state->avail_out = room.size();
    if (isal_inflate(state.get()) != ISAL_DECOMP_OK || state->block_state != ISAL_BLOCK_FINISH) {
      return false;
    }
    packed = packed.last(state->avail_in);
    room = room.last(state->avail_out);
  }
  return true;
}

bool unpack_zstd(std::span<char> packed, std::span<char>& room) {
  const std::size_t made = ZSTD_decompress(room.data(), room.size(), packed.data(), packed.size());
  if (ZSTD_isError(made) != 0) return false;
  room = room.subspan(made);
  return true;
}

bool unpack_xz(std::span<char> packed, std::uint32_t check, std::span<char>& room) {
  const std::uint8_t* const in = as_unsigned(packed.data());
  std::size_t made = 0;
  for (std::size_t used = 0; used < packed.size();) {
    std::array<lzma_filter, LZMA_FILTERS_MAX + 1> filters{};
    lzma_block block{};
    block.check = static_cast<lzma_check>(check);
    block.filters = filters.data();
    block.header_size = lzma_block_header_size_decode(in[used]);
    if (block.header_size > packed.size() - used ||
        lzma_block_header_decode(&block, nullptr, in + used) != LZMA_OK) {
      return false;
    }
    used += block.header_size;
    const lzma_ret status =
        lzma_block_buffer_decode(&block, nullptr, in, &used, packed.size(),
                                 reinterpret_cast<std::uint8_t*>(room.data()), &made, room.size());
    for (const lzma_filter& filter : filters) std::free(filter.options);
    if (status != LZMA_OK) return false;
  }
  room = room.subspan(made);
  return true;
}

}  // namespace

std::vector<PackedPart> find_packed_parts(const std::string& path, std::uint64_t parts,
                                          std::uint64_t most_text_bytes) {
  const File file = File::open(path);
  PartCutter cutter(file.size(), parts);
  const std::string head = file.bytes_at(0, 2);
  const bool is_listed = head == "\x1f\x8b"   ? list_bgzf_blocks(file, cutter)
                         : head == "\xfd\x37" ? list_xz_blocks(file, most_text_bytes, cutter)
                                              : list_zstd_frames(path, most_text_bytes, cutter);
  if (!is_listed || !TextInput(path).is_only_compressed()) return {};
  return cutter.take();
}

bool unpack_part(const File& file, const PackedPart& part, std::uint64_t most_text_bytes,
                 ByteBuffer& text) {
  // ISA-L counts in 32 bits.
  most_text_bytes = std::min<std::uint64_t>(most_text_bytes, INT32_MAX);
  if (part.end - part.begin > most_text_bytes) return false;
  ByteBuffer packed(part.end - part.begin);
  if (file.read_at(part.begin, packed) != packed.size()) return false;
  text.resize(most_text_bytes);
  std::span<char> room = text;
  const bool is_sound = part.codec == Codec::kBgzf   ? unpack_bgzf(packed, room)
                        : part.codec == Codec::kZstd ? unpack_zstd(packed, room)
                                                     : unpack_xz(packed, part.check, room);
  text.resize(text.size() - room.size());
  return is_sound;
}

}  // namespace rasmine::io
