#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <vector>

#include "kernels/base/huge_pages.hpp"

namespace rasmine::dist {

// As sort_by, for a Sorter whose key is a hash. Hashes are evenly spread, so one counting pass over
// their leading bits leaves few keys in a bucket.
template <auto Hash, auto... Then, class Row>
void sort_by_hash(std::vector<Row>& rows) {
  constexpr int kMostBucketBits = 20;
  constexpr std::size_t kLookAhead = 16;
  const auto comes_first = [](const Row& a, const Row& b) {
    return std::tie(a.*Hash, a.*Then...) < std::tie(b.*Hash, b.*Then...);
  };
  if (std::is_sorted(rows.begin(), rows.end(), comes_first)) return;
  // A part of the sorted rows has only a narrow range of hashes.
  std::uint64_t least = UINT64_MAX, greatest = 0;
  for (const Row& row : rows) {
    least = std::min(least, row.*Hash);
    greatest = std::max(greatest, row.*Hash);
  }
  const int bucket_bits = std::min<int>(std::bit_width(rows.size()), kMostBucketBits);
  const int shift = std::max<int>(std::bit_width(greatest - least), bucket_bits) - bucket_bits;
  const auto bucket_of = [&](const Row& row) { return (row.*Hash - least) >> shift; };

  std::vector<std::size_t> next(((greatest - least) >> shift) + 1);
  for (const Row& row : rows) ++next[bucket_of(row)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
  std::vector<Row> sorted;
  reserve_huge(sorted, rows.size());
  sorted.resize(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + 2 * kLookAhead < rows.size()) {
      __builtin_prefetch(&next[bucket_of(rows[i + 2 * kLookAhead])]);
      __builtin_prefetch(&sorted[next[bucket_of(rows[i + kLookAhead])]], 1);
    }
    sorted[next[bucket_of(rows[i])]++] = std::move(rows[i]);
  }
  rows = std::move(sorted);
  Row* begin = rows.data();
  for (const std::size_t end : next) {
    if (!std::is_sorted(begin, rows.data() + end, comes_first))
      std::stable_sort(begin, rows.data() + end, comes_first);
    begin = rows.data() + end;
  }
}

}  // namespace rasmine::dist
