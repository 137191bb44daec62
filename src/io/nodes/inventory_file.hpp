#pragma once

#include <string>

#include "kernels/nodes/inventory.hpp"

namespace rasmine::io {

// Reads a table with a `node` column and a column for each level, a list of names, or Slurm's
// configuration of nodes or of their topology. Levels' names are in lower case. Throws InputError
// with the file, line and cause.
nodes::Inventory read_inventory(const std::string& path);

}  // namespace rasmine::io
