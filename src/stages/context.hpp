#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/error.hpp"
#include "mpi/runtime.hpp"

namespace rasmine::stages {

// The data is sound, but too little for this stage. All ranks throw it together, so the pipeline
// can catch it and go on.
class TooLittleData : public InputError {
 public:
  using InputError::InputError;
};

// What one stage cost one rank.
struct StageCost {
  double wall_seconds = 0;
  // Without the time spent spinning while other ranks catch up.
  double cpu_seconds = 0;
  std::uint64_t bytes_sent = 0;
  // Of the process, up to the end of the stage.
  std::uint64_t peak_memory_bytes = 0;
  // In the stage's own unit, such as lines or trees.
  std::uint64_t work = 0;
  // Without those that HDF5 makes.
  std::uint64_t collectives = 0;
};

struct StageTiming {
  std::string stage;
  StageCost cost;
};

// What every stage is given besides its own options.
struct Context : dist::Runtime {
  using Runtime::Runtime;

  bool shows_progress = false;
  std::vector<StageTiming> timings;

  // A line on standard error, from the root only, with control characters escaped.
  void notice(std::string_view text) const;
};

// Measures its scope for --timings. All ranks time the same stages, and scopes do not nest.
// Scopes of one name add up.
class StageTimer {
 public:
  StageTimer(Context& context, std::string_view stage);
  StageTimer(const StageTimer&) = delete;
  ~StageTimer();

  void add_work(std::uint64_t amount) { work_ += amount; }

 private:
  Context& context_;
  std::size_t index_ = 0;
  StageCost start_;
  std::uint64_t work_ = 0;
};

// Shows how far a long stage is: a bar on a terminal, plain lines in a batch log. The root's share
// stands for all, so it needs no messages. A short stage shows nothing.
class Progress {
 public:
  Progress(const Context& context, std::string label);
  Progress(const Progress&) = delete;
  ~Progress();

  void update(std::uint64_t done, std::uint64_t total);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  bool enabled_;
  bool on_terminal_;
  bool bar_shown_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_;
};

}  // namespace rasmine::stages
