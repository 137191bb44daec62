#pragma once

#include <memory>
#include <vector>

#include "io/store/manifest.hpp"
#include "io/store/range_files.hpp"
#include "kernels/runs/piece_collector.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// Parses chunks on one rank, and adds what they hold to a manifest that stays the same on all.
class ChunkScanner {
 public:
  ChunkScanner(Context& stage, const io::StorePaths& paths, io::LogFormats& log_formats,
               io::Manifest& unfinished);

  void scan(std::uint64_t source, const io::Chunk& chunk, bool unterminated);
  std::uint64_t lines_scanned() const { return lines_scanned_; }
  // Its share of the memory is used, or it has read more than a killed job should lose.
  bool needs_checkpoint() const;

  // Collective. Stores the rejected lines and state records, and adds the ranges read so far to the
  // manifest.
  void record_lines();
  // Collective. Also writes the pieces, as the manifest's spilled blocks, and then the manifest.
  void checkpoint();
  // Collective. This rank's pieces, unless they have gone to the spilled blocks.
  BlockBuilder finish();

  Context& context;
  io::LogFormats& formats;
  io::Manifest& manifest;

 private:
  void switch_to(const io::FileFormat& format);
  io::ReadRange& range_for(std::uint64_t source, const io::Chunk& chunk, bool unterminated);

  io::StorePaths paths_;
  std::uint64_t room_bytes_;
  PieceCollector collector_;
  io::FileFormat format_;
  std::unique_ptr<io::LogParser> parser_;
  Classifier* classifier_ = nullptr;
  std::vector<io::ReadRange> ranges_;
  io::RejectedLines rejected_;
  std::uint64_t bytes_since_checkpoint_ = 0;
  std::uint64_t lines_scanned_ = 0;
};

}  // namespace rasmine::stages
