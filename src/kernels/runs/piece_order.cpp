#include "kernels/runs/piece_order.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <boost/sort/spreadsort/integer_sort.hpp>

#include "kernels/runs/block_builder.hpp"

namespace rasmine {
namespace {

constexpr auto kEarlier = [](const Piece& a, const Piece& b) { return a.first < b.first; };

// Merging more stretches than this takes longer than a radix sort.
constexpr std::size_t kMostStretches = 32;
constexpr std::ptrdiff_t kLookAhead = 16;
constexpr std::ptrdiff_t kLongMove = 4096;

// Logs are mostly in order, so late pieces are moved back one by one. Where that takes too many
// moves, or another log begins, so does a new stretch. Returns the bounds of the sorted stretches,
// or nothing if there are too many.
std::vector<Piece*> sort_in_stretches(Piece* begin, Piece* const end) {
  std::vector<Piece*> bounds{begin};
  std::ptrdiff_t moves = 0;
  for (Piece* at = begin; (at = std::is_sorted_until(at, end, kEarlier)) != end;) {
    const Piece late = *at;
    const bool starts_log =
        at - begin > kLongMove && end - at > kLookAhead && kEarlier(at[kLookAhead], at[-kLongMove]);
    if (starts_log || moves > 8 * (at - begin) + kLongMove) {
      if (bounds.size() == kMostStretches) return {};
      bounds.push_back(begin = at);
      moves = 0;
      continue;
    }
    Piece* hole = at;
    for (; hole != begin && kEarlier(late, hole[-1]); --hole) *hole = hole[-1];
    *hole = late;
    moves += at - hole;
  }
  bounds.push_back(end);
  return bounds;
}

// Only the pieces of the time in which the two overlap need to move.
void merge_stretches(Piece* begin, Piece* middle, Piece* end) {
  std::inplace_merge(std::upper_bound(begin, middle, *middle, kEarlier), middle,
                     std::lower_bound(middle, end, middle[-1], kEarlier), kEarlier);
}

}  // namespace

void sort_by_time(std::span<Piece> pieces) {
  Piece* const end = pieces.data() + pieces.size();
  const std::vector<Piece*> bounds = sort_in_stretches(pieces.data(), end);
  if (bounds.empty()) {
    const auto shifted = [](const Piece& piece, unsigned bits) { return piece.first >> bits; };
    return boost::sort::spreadsort::integer_sort(pieces.data(), end, shifted, kEarlier);
  }
  const std::size_t stretches = bounds.size() - 1;
  for (std::size_t width = 1; width < stretches; width *= 2) {
    for (std::size_t i = 0; i + width < stretches; i += 2 * width) {
      merge_stretches(bounds[i], bounds[i + width], bounds[std::min(i + 2 * width, stretches)]);
    }
  }
}

void sort_canonically(Block& block) {
  const auto by_text = [&](const Piece& a, const Piece& b) {
    for (const auto& [name, id, table] : kTextFields) {
      if (a.*id != b.*id) return (block.*table)[a.*id] < (block.*table)[b.*id];
    }
    return false;
  };
  const auto not_in_order = [](const Piece& a, const Piece& b) { return a.first >= b.first; };
  const auto end = block.pieces.end();
  for (auto at = block.pieces.begin(); (at = std::adjacent_find(at, end, not_in_order)) != end;) {
    if (at->first > at[1].first) {
      // Most slices are in order of time already, and need only this one pass.
      sort_by_time(block.pieces);
      at = block.pieces.begin();
      continue;
    }
    const auto tie_end =
        std::find_if(at, end, [&](const Piece& piece) { return piece.first != at->first; });
    boost::sort::pdqsort(at, tie_end, by_text);
    at = tie_end - 1;
  }
}

std::span<const Piece> starting_in(std::span<const Piece> pieces, Micros begin, Micros end) {
  return {std::ranges::lower_bound(pieces, begin, {}, &Piece::first),
          std::ranges::lower_bound(pieces, std::max(begin, end), {}, &Piece::first)};
}

}  // namespace rasmine
