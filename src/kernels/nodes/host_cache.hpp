#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace rasmine::nodes {

// Remembers what a slow function gives for each host or location, up to a bounded number of them.
template <class Value>
class HostCache {
 public:
  static constexpr std::size_t kMostValues = 1 << 18;

  explicit HostCache(std::function<Value(std::string_view)> compute)
      : compute_(std::move(compute)) {}

  // The reference lasts until the next call.
  Value& operator[](std::string_view name) {
    if (values_.size() >= kMostValues) {
      values_.clear();
      numbers_.clear();
    }
    const bool has_digit = !name.empty() && absl::ascii_isdigit(name.back());
    const absl::string_view stem(name.data(), name.size() - (has_digit ? 1 : 0));
    std::uint32_t& number = numbers_[stem][has_digit ? name.back() - '0' : 10];
    if (number == 0) {
      values_.push_back(compute_(name));
      number = static_cast<std::uint32_t>(values_.size());
    }
    return values_[number - 1];
  }

 private:
  std::function<Value(std::string_view)> compute_;
  // The number of each name's value, from 1. Names that differ only in a last digit share an entry,
  // so that the table of a large machine fits in the processor's cache.
  absl::flat_hash_map<std::string, std::array<std::uint32_t, 11>> numbers_;
  std::vector<Value> values_;
};

}  // namespace rasmine::nodes
