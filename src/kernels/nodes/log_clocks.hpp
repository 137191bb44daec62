#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "kernels/nodes/node_record.hpp"

// Slurm sets a node DOWN minutes after it crashes, so the two show if their logs' clocks differ.
namespace rasmine::nodes {

// What is compared with what. The log is the controller's, and the table is that of node events.
enum class LogPair : std::uint8_t { kLogAndNodes, kTableAndNodes, kTableAndLog };

// The shifts, in quarter hours either way, at which the records of one hour have a counterpart on
// their own node. To count hours keeps a mass failure from counting as many matches.
struct MatchedHour {
  static constexpr int kMostQuarters = 14 * 4;
  using Shifts = std::bitset<2 * kMostQuarters + 1>;

  LogPair pair = LogPair::kLogAndNodes;
  Micros hour = 0;
  // DOWNs with crashes, and returns with boots.
  Shifts downs{};
  Shifts returns{};
};

class LogMatcher {
 public:
  // One node's records, in order of time.
  void add(std::span<const NodeRecord> records);
  void add(const MatchedHour& more);

  // In order of pair and hour.
  std::vector<MatchedHour> hours() const;

 private:
  std::map<std::pair<LogPair, Micros>, MatchedHour> hours_;
};

struct LogShift {
  LogPair pair = LogPair::kLogAndNodes;
  // How far the first of the pair is ahead of the second.
  Micros lead = 0;
};

// A shift of an hour or more that, for some stretch of time, matches far more DOWNs than any other
// and than none. It may hold for just one season, since clocks change.
std::optional<LogShift> find_log_shift(std::span<const MatchedHour> hours);

// In how many hours the DOWNs match, given the lead at each time.
std::int64_t count_matches(std::span<const MatchedHour> hours, LogPair pair,
                           const std::function<Micros(Micros)>& lead_at);

}  // namespace rasmine::nodes
