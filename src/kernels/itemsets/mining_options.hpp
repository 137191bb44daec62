#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string_view>

#include "kernels/base/error.hpp"
#include "kernels/itemsets/transactions.hpp"

namespace rasmine {

enum class ItemsetKind {
  kAll,
  kClosed,   // no superset has the same support
  kMaximal,  // no superset is frequent
};

constexpr auto names_of(ItemsetKind) {
  return std::array{"all", "closed", "maximal"};
}

// A count, or a percentage kept as a fraction: in floating point, 28% of 25 is a little over 7.
class MinSupport {
 public:
  // Reads "100" or "2.5%". Throws InputError.
  static MinSupport parse(std::string_view text);

  // The smallest support that is enough, and at least 1.
  Support among(Support transactions) const;

 private:
  std::uint64_t numerator_ = 1;
  // Zero for a plain count.
  std::uint64_t denominator_ = 0;
};

struct MiningOptions {
  static constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();

  // Inclusive, and at least 1.
  Support min_support = 1;
  // Longer sets are left out, but still decide whether a set is closed or maximal.
  std::uint64_t max_length = kNoLimit;
  // One set more throws TooManyItemsets.
  std::uint64_t max_itemsets = kNoLimit;
  ItemsetKind kind = ItemsetKind::kAll;
};

// Callers that know which of their options to change catch this and say so.
class TooManyItemsets : public InputError {
 public:
  using InputError::InputError;
};

using ItemsetCallback = std::function<void(std::span<const Item> items, Support support)>;

}  // namespace rasmine
