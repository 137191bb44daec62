#pragma once

#include <utility>
#include <vector>

#include "mpi/dataflow.hpp"
#include "stages/context.hpp"

namespace rasmine::stages::report {

// Collective. Gives take(item) on the root all ranks' items in rank order, a few ranks at a time.
template <class T>
void gather_each(Context& context, std::vector<T> items, const auto& take) {
  const std::string bytes = mpi::to_bytes(std::exchange(items, {}));
  context.comm.gather_in_turns(bytes, context.memory_bytes / 8, [&](const std::string& of_rank) {
    for (T& item : mpi::from_bytes<std::vector<T>>(of_rank)) take(item);
  });
}

}  // namespace rasmine::stages::report
