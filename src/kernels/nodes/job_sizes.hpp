#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string>

#include "kernels/base/fields.hpp"
#include "kernels/nodes/observation.hpp"

// Jobs by their number of nodes: 1, 2-4, 5-16, 17-64 and so on.
namespace rasmine::nodes {

inline constexpr std::size_t kSizeClasses = 11;

inline std::size_t size_class(std::int64_t nodes) {
  const std::uint64_t beyond_one = std::max<std::int64_t>(nodes, 1) - 1;
  return std::min<std::size_t>((std::bit_width(beyond_one) + 1) / 2, kSizeClasses - 1);
}

inline std::string size_class_name(std::size_t size) {
  if (size == 0) return "1";
  const std::string least = std::to_string((std::uint64_t{1} << (2 * size - 2)) + 1);
  if (size + 1 == kSizeClasses) return least + "+";
  return least + "-" + std::to_string(std::uint64_t{1} << (2 * size));
}

// How long the jobs of each class ran, and so were open to interruption.
struct JobExposure {
  std::array<std::uint64_t, kSizeClasses> jobs{};
  std::array<std::uint64_t, kSizeClasses> seconds{};

  void add(std::int64_t nodes, Period ran, const Observation& within) {
    const Micros length = within.length_within(ran.first, ran.last);
    if (ran.last < ran.first ||
        (length == 0 && !within.holds(ran.first) && !within.holds(ran.last)))
      return;
    ++jobs[size_class(nodes)];
    seconds[size_class(nodes)] += length / kSecond;
  }
  RASMINE_FIELDS(jobs, seconds)
};

}  // namespace rasmine::nodes
