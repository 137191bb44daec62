#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "io/logs/log_stream.hpp"
#include "stages/follow/forecaster.hpp"

namespace rasmine::stages {

struct LiveCounts {
  std::uint64_t records = 0;
  std::uint64_t rejected = 0;
  std::uint64_t late = 0;
  std::uint64_t too_late = 0;
  std::uint64_t too_early = 0;
  std::uint64_t repeated = 0;
  // Of files, and not of lines.
  std::uint64_t undetected = 0;
  std::uint64_t no_logs = 0;
};

// What the sources share.
struct SourceContext {
  Forecaster& forecaster;
  io::FollowedFiles files;
  // Is told when a log's clock goes back.
  std::function<void(Micros)> turn_back;
  io::LogFormats* formats = nullptr;
  std::string buffer{};
  LiveCounts counts{};
  io::KnownFiles known_files{};
  std::set<std::string> assumptions_told{};
};

// One followed log: reads what is new, and gives its records to the forecaster.
class LiveSource {
 public:
  // What was found in a folder may be no log, which is then no error.
  LiveSource(const std::string& path, io::SourceState state, bool is_found, SourceContext& shared);
  LiveSource(const LiveSource&) = delete;

  // For a first start.
  void seek_start();
  void seek_end();
  // Call it whenever the shared formats change.
  void forget_format();

  io::ReadEvent read();

  const StreamClock& clock() const { return state_.clock; }
  // Passes on the records up to `time` that wait because they leapt ahead.
  void catch_up(Micros time) { state_.clock.catch_up(time, outlet_); }
  // Tells it that the log has no more for now, at this time of the steady clock. Records that have
  // leapt are judged once they have waited for `patience`.
  void pause(Micros now, Micros patience);
  bool has_ended() const { return has_ended_; }
  bool is_found() const { return is_found_; }
  io::FollowedFile& file() { return file_; }
  const std::string& path() const { return state_.path; }
  io::SourceState state() const;

  // Throws InputError if a greater share of its lines could not be parsed.
  void check_rejected(double most) const;

 private:
  void parse(std::string_view bytes, bool at_end);
  bool open_stream(bool at_end);
  io::FileFormat detect(std::string_view head);
  bool shorten_head(const io::FileFormat& format);
  void take(const Record& record);
  void pass(const Record& record, std::string_view kind);
  std::uint32_t class_of(std::string_view location);
  void tell(std::uint64_t& count, std::string_view what, std::string_view text);

  std::string name_;
  SourceContext& shared_;
  io::FollowedFile file_;
  // While there is no stream, `pending` holds all that was read. The file has the position.
  io::SourceState state_;
  std::optional<io::LogStream> stream_;
  absl::flat_hash_map<std::string, std::uint32_t> class_of_location_;
  // A restarted pipe may repeat what came before this time.
  Micros seen_until_ = kLongAgo;
  // The file begins as another did, so its old lines have been read under another name.
  bool is_repeating_ = false;
  bool is_found_;
  bool has_ended_ = false;
  bool has_failed_detection_ = false;
  StreamClock::Outlet outlet_;
  std::optional<Micros> in_doubt_since_;

  std::uint64_t records_ = 0;
  std::uint64_t rejected_ = 0;
};

}  // namespace rasmine::stages
