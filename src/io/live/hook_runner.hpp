#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "io/live/log_tree.hpp"
#include "kernels/base/time.hpp"

namespace rasmine::io {

// Runs a program once for each text, which it reads on standard input. The runs take turns, and
// the caller never waits for one. What the program prints goes to standard error.
class HookRunner {
 public:
  // `command` is split at blanks, except within quotes. Throws InputError if there is no such
  // program.
  HookRunner(const std::string& command, Micros timeout, Notify notify);
  HookRunner(const HookRunner&) = delete;
  ~HookRunner();

  // The run is left out if its turn comes at or after `expiry`, by this host's clock.
  void submit(std::string text, Micros expiry);
  // Counts a warning as expired, and says why it gets no run.
  void pass_over(const std::string& which);
  // Collects a run that has ended, kills one that is overdue, and starts the next.
  void tend();
  // Gives the runs that are left `patience` in all, but gives up at the first that is overdue.
  void finish(Micros patience);

  // Runs that could not start, failed, were overdue, or were dropped from a full queue.
  std::uint64_t failures() const { return failures_; }
  std::uint64_t expired() const { return expired_; }

 private:
  void start(const std::string& text);
  void collect();
  void fail(const std::string& message);

  std::vector<std::string> words_;
  Micros timeout_;
  Notify notify_;
  std::deque<std::pair<std::string, Micros>> waiting_;
  pid_t child_ = 0;
  Micros deadline_ = 0;
  bool killed_ = false;
  std::uint64_t overdue_runs_ = 0;
  std::uint64_t failures_ = 0;
  std::uint64_t expired_ = 0;
};

}  // namespace rasmine::io
