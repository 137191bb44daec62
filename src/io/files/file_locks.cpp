#include "io/files/file_locks.hpp"

#include <fcntl.h>

#include "kernels/base/error.hpp"

namespace rasmine::io {

void lock_shared(const File& file) {
  struct flock whole_file {};
  whole_file.l_type = F_RDLCK;
  fcntl(file.descriptor(), F_OFD_SETLK, &whole_file);
}

bool is_locked(const File& file) {
  struct flock whole_file {};
  whole_file.l_type = F_WRLCK;
  return fcntl(file.descriptor(), F_OFD_GETLK, &whole_file) == 0 && whole_file.l_type != F_UNLCK;
}

bool is_locked(const std::filesystem::path& path) {
  try {
    return is_locked(File::open(path));
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace rasmine::io
