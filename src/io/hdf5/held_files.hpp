#pragma once

#include <filesystem>

namespace rasmine::io {

// From now on a ColumnReader of `path` reads the file that has this name now, even once another has
// replaced it. Does nothing if the name is held already, or is no HDF5 file that can be opened.
void hold_file(const std::filesystem::path& path);
void release_held_files();

}  // namespace rasmine::io
