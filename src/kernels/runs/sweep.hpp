#pragma once

#include <span>
#include <vector>

#include "kernels/base/hash.hpp"
#include "kernels/runs/block.hpp"

// Compression of one slice of time, whose pieces are put in canonical order. Whether a piece starts
// a run or an event depends only on what came shortly before it, so a slice is swept on its own and
// then corrected at its front edge by the tails of the slices before it.
namespace rasmine {

// Equal times stay in any order.
void sort_by_time(std::span<Piece> pieces);

// By time, and then by the text of type, location, job and message. The first piece of a run or
// an event is then the one that stands for it.
void sort_canonically(Block& block);

// The sorted pieces that start in [begin, end).
std::span<const Piece> starting_in(std::span<const Piece> pieces, Micros begin, Micros end);

enum class Step { kTemporal, kSpatial };

// A run or an event by a key that means the same on every rank.
struct KeyedTime {
  WideHash key;
  Micros time = 0;
};

class SliceSweep {
 public:
  // Pieces that start outside `changed`, which is sorted and disjoint, keep the role they have.
  SliceSweep(Block& slice, const Thresholds& thresholds, std::span<const Period> changed)
      : slice_(slice), thresholds_(thresholds), changed_(changed) {}

  // Gives roles as if nothing came before the slice; the temporal step also merges pieces. Returns
  // the tails: for each chain that a later slice could still join, the latest time that would.
  std::vector<KeyedTime> sweep(Step step);

  // The indexes of the pieces that start a chain no later than `horizon`.
  std::vector<std::uint32_t> heads(Step step, Micros horizon) const;
  WideHash key(Step step, const Piece& piece) const;
  // The piece turned out to continue a chain from an earlier slice.
  void demote(Step step, std::uint32_t index);

 private:
  Block& slice_;
  Thresholds thresholds_;
  std::span<const Period> changed_;
};

// The keys of a run and of an event, from their text.
inline WideHash run_key(std::string_view type, std::string_view job, std::string_view location) {
  return wide_hash(type, job, location);
}

inline WideHash event_key(std::string_view type, std::string_view job, std::string_view message,
                          SpatialKey spatial_key) {
  return wide_hash(type, job, spatial_key == SpatialKey::kMessage ? message : std::string_view());
}

}  // namespace rasmine
