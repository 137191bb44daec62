#pragma once

#include <memory>
#include <vector>

#include "io/store/manifest.hpp"
#include "io/store/range_files.hpp"
#include "kernels/runs/piece_collector.hpp"
#include "mpi/runtime.hpp"

namespace rasmine::stages {

struct ScannedLines {
  std::vector<io::ReadRange> ranges;
  io::RejectedLines rejected;
  // In the order of the ranges.
  std::vector<StateRecord> states;
};

// Parses chunks on one rank and collects what they hold.
class ChunkScanner {
 public:
  ChunkScanner(const dist::Runtime& runtime, io::LogFormats& formats, const Thresholds& thresholds);

  void scan(std::uint64_t source, const io::FileFormat& format, const io::Chunk& chunk,
            bool unterminated);

  // Its share of the memory is used, or it has read more than a killed job should lose.
  bool needs_checkpoint() const;
  ScannedLines take_lines();
  BlockBuilder take_pieces();
  std::uint64_t lines_scanned() const { return lines_scanned_; }

 private:
  void switch_to(std::uint64_t source, const io::FileFormat& format);
  io::ReadRange& range_for(const io::Chunk& chunk, bool unterminated);

  io::LogFormats& formats_;
  std::uint64_t room_bytes_;
  PieceCollector collector_;
  std::uint64_t source_ = 0;
  io::FileFormat format_;
  std::unique_ptr<io::LogParser> parser_;
  Classifier* classifier_ = nullptr;
  std::vector<io::ReadRange> ranges_;
  io::RejectedLines rejected_;
  std::uint64_t bytes_since_checkpoint_ = 0;
  std::uint64_t lines_scanned_ = 0;
};

}  // namespace rasmine::stages
