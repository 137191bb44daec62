#pragma once

#include <filesystem>

#include "mpi/runtime.hpp"

namespace rasmine::io {

// Collective. From now on the operators spill into the store's work folder. Call it with a snapshot
// or with the store's lock, under which it removes what a killed run left behind.
void spill_into(dist::Runtime& runtime, const std::filesystem::path& store);

}  // namespace rasmine::io
