#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "stages/follow/follow.hpp"
#include "stages/follow/live_source.hpp"

namespace rasmine::stages {

// The name under which a state knows a log.
std::string lasting_name(const std::string& log);

// Reads any number of logs side by side, the one furthest behind first, and tells the forecaster up
// to what time it has them all. Those that were idle are looked at in rounds. They are polled,
// because change notices do not cross network file systems.
class LogMerger {
 public:
  // `saved` is null on a first start. `turn_back` is told when the logs' clock goes back.
  LogMerger(const std::vector<std::string>& logs, const FollowOptions& options,
            io::LiveState* saved, Forecaster& forecaster, const io::Notify& notify,
            const std::function<void(Micros)>& turn_back);
  LogMerger(const LogMerger&) = delete;

  // Call it before the first step, and whenever the way of reading changes.
  void use_formats(io::LogFormats& formats);
  // Reads a little, or else waits a little.
  io::ReadEvent step();
  // Passes on all that waits.
  void finish();

  // Only pipes end.
  bool has_ended() const { return ended_ == logs_.size() && shared_.files.tree.folders() == 0; }
  void check_rejected(double most) const;
  void save(io::LiveState& state) const;

  std::size_t size() const { return logs_.size(); }
  const SourceContext& shared() const { return shared_; }
  // The time of the latest line that it believes, or kLongAgo.
  Micros newest() const;
  // By the steady clock: when a line was last read, and when no log had more.
  Micros last_read_at() const { return last_read_at_; }
  Micros caught_up_at() const { return caught_up_at_; }

 private:
  using Id = std::uint64_t;
  struct Log {
    Log(const std::string& path, io::SourceState state, bool is_found, SourceContext& shared)
        : source(path, std::move(state), is_found, shared) {}

    LiveSource source;
    // It may have more to read.
    bool is_ready = true;
    bool was_gone = false;
    // Its keys in `ready_` and `waiting_`.
    Micros front = kLongAgo;
    Micros due = kNever;
    // Its clock, and how far that was ahead of ours when it last moved.
    Micros time = kLongAgo;
    Micros lead = kLongAgo;
  };

  LiveSource& add(const std::string& path, io::SourceState state, bool is_found);
  void add_new_logs(bool from_end);
  void drop_gone_logs();
  void reindex(Id id, Log& log);
  void look_around();
  void release();
  void catch_up(Micros time);
  void wait();

  const FollowOptions& options_;
  SourceContext shared_;
  std::map<Id, Log> logs_;
  Id next_id_ = 0;
  std::vector<Id> pipes_;
  std::size_t ended_ = 0;
  // By how far each has been read, and by the earliest of its lines that wait.
  std::set<std::pair<Micros, Id>> ready_;
  std::set<std::pair<Micros, Id>> waiting_;
  // The logs had come this far when the last round began, so no idle one holds an earlier line.
  Micros watermark_ = kLongAgo;

  // By the steady clock.
  Micros last_read_at_ = io::steady_time();
  Micros caught_up_at_ = last_read_at_;
  Micros swept_at_ = last_read_at_;
  Micros next_round_ = kLongAgo;
};

}  // namespace rasmine::stages
