#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "mpi/runtime.hpp"

namespace rasmine::dist {

// For what can be neither divided nor spilled. Throws an InputError that names the --memory that
// would do, unless `bytes` fit in a rank's memory, or in 128 MB if that is more.
inline void require_memory(const Runtime& runtime, std::uint64_t bytes, std::string_view what,
                           std::string_view other_remedy) {
  // The rest is for the program and its buffers.
  constexpr double kShare = 0.85;
  const auto needed = static_cast<std::uint64_t>(static_cast<double>(bytes) / kShare);
  if (needed <= std::max<std::uint64_t>(runtime.memory_bytes, 128 << 20)) return;
  throw InputError(fmt::format("a rank must hold {} at once, about {}; pass --memory {}M, or {}",
                               what, format_bytes(bytes), (needed >> 20) + 1, other_remedy));
}

}  // namespace rasmine::dist
