#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "kernels/base/hash.hpp"
#include "kernels/runs/block.hpp"

// Finds the event that each piece is in. Blocks are traced each on its own, in any order, and only
// the runs and events that cross their edges are joined in time order.
namespace rasmine {

// All that was compressed into one event.
struct EventTotals {
  Micros last = INT64_MIN;
  std::uint64_t runs = 0;
  std::uint64_t records = 0;

  void add(const EventTotals& more);
};

// A run or an event at a block's edge.
struct Crossing {
  WideHash key;
  bool is_run = false;
  // It began in an earlier block, and `totals` is what this one adds. Otherwise it may go on, until
  // `reach`.
  bool arrives = false;
  EventTotals totals{};
  Micros reach = INT64_MIN;
  // The index of its event among the block's, or ~index of the arrival that it continues.
  std::int64_t event = 0;
};

struct BlockTrace {
  // Within the block, of the events that start in it.
  std::vector<EventTotals> totals;
  // The arrivals come first.
  std::vector<Crossing> crossings;
};

BlockTrace trace_events(const Block& block, const Thresholds& thresholds);

// The same for some runs, as if each were an event. `pieces` are all those of the block that have
// certain types and locations, and the chosen runs start with the role of an event.
BlockTrace trace_chosen_runs(const Block& block, std::span<const Piece> pieces, Micros gap);

// What an event gained in blocks after its own.
struct Overhang {
  std::uint64_t event = 0;
  EventTotals totals;
};

class EventJoiner {
 public:
  // Takes the next block's crossings, and the start of its last piece. An arrival of something
  // that no block has sent on is ignored.
  void add_block(std::span<const Crossing> crossings, Micros end);
  std::size_t blocks() const { return overhangs_.size(); }
  // Whether an event of the first `blocks` blocks may still go on.
  bool has_open_event_of(std::size_t blocks) const;
  // Complete once all blocks are added, or no chain is open.
  std::vector<Overhang> take_overhangs(std::size_t block);

 private:
  struct Origin {
    std::size_t block = 0;
    std::uint64_t event = 0;
  };
  struct OpenChain {
    Origin origin;
    Micros reach = INT64_MIN;
  };

  absl::flat_hash_map<std::pair<WideHash, bool>, OpenChain> open_;
  std::vector<absl::flat_hash_map<std::uint64_t, EventTotals>> overhangs_;
};

}  // namespace rasmine
