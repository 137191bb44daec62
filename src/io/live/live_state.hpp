#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/live/followed_file.hpp"
#include "kernels/nodes/duplicate_filter.hpp"
#include "kernels/nodes/reservations.hpp"
#include "kernels/records/reorder_buffer.hpp"
#include "kernels/records/stream_clock.hpp"
#include "kernels/runs/online_compressor.hpp"

namespace rasmine::io {

// A warning's place in the series: its time, and its number among those of that time.
struct WarningMark {
  Micros time = kLongAgo;
  std::int64_t number = 0;

  auto operator<=>(const WarningMark&) const = default;
};

struct SourceState {
  std::string path;
  FilePosition position{};
  // The lines from which the format was detected; a rotated file may lack them.
  std::string head{};
  // Read, but not parsed yet.
  std::string pending{};
  StreamClock clock{};
};

// Knows the files that have been read by their first lines, should one come again as a new log.
class KnownFiles {
 public:
  // Returns false if it was known.
  bool add(std::string_view first_bytes);
  void keep_latest(std::size_t count);

  RASMINE_FIELDS(turn_of_hash_, turns_)

 private:
  std::map<std::uint64_t, std::uint64_t> turn_of_hash_;
  std::uint64_t turns_ = 0;
};

struct ForecastState {
  // The model's payload, and then the predictor's recent past.
  std::string predictor;
  std::uint32_t model_version = 0;
  OnlineCompressor::State chains;
  ReorderBuffer held;
  Micros released = kLongAgo;
  nodes::DuplicateFilter duplicates;
  nodes::LiveReservations maintenance;
};

struct LiveState {
  std::vector<SourceState> sources;
  ForecastState forecast;
  WarningMark raised;
  KnownFiles known_files{};
};

// The whole state is saved now and then. After a crash the lines since are read again, and a small
// second file, written before each warning goes out, tells which of their warnings went out.
class StateFile {
 public:
  // Throws InputError if it cannot be written, or if another process is using it.
  explicit StateFile(std::string path);

  const std::string& path() const { return path_; }

  // Empty if nothing was saved. Throws InputError for a damaged file.
  std::optional<LiveState> load();
  void save(LiveState state);

  // Returns false for a warning that went out before.
  bool claim(const WarningMark& warning);
  // The warning last claimed is in the output.
  void confirm();
  // The warnings after `time` were raised by a wrong clock.
  void turn_back(Micros time);

 private:
  // If the output is a file, its size tells whether a crash came between the claim and the write.
  struct Output {
    std::uint64_t inode = 0;
    std::uint64_t size = 0;
    bool operator==(const Output&) const = default;
  };
  struct Note {
    WarningMark warning;
    Output before;
  };

  static Output output();
  void note_sent(const Note& note);

  std::string path_;
  File sent_file_;
  WarningMark sent_;
};

// Whether the file could be had at all; a StateFile that is in use throws instead.
bool can_hold_state(const std::string& path);

}  // namespace rasmine::io
