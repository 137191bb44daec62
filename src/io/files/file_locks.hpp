#pragma once

#include <filesystem>

#include "io/files/file.hpp"

// A file system without locks, such as Lustre mounted without flock, shows none.
namespace rasmine::io {

// Takes a lock that any number may share, and that needs no right to write, until it is closed.
void lock_shared(const File& file);

// Whether anyone else holds that lock, or File::try_lock's. Asking takes none.
bool is_locked(const File& file);
// False if it cannot be opened.
bool is_locked(const std::filesystem::path& path);

}  // namespace rasmine::io
