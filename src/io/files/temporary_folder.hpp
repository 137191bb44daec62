#pragma once

#include <sys/types.h>

#include <filesystem>

namespace rasmine::io {

// A folder under $TMPDIR that goes with this object, or with the process however that ends: a
// child process waits to remove it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  // Elsewhere. Its path begins with `prefix`.
  explicit TemporaryFolder(const std::filesystem::path& prefix);
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  void start_remover();

  std::filesystem::path path_;
  pid_t remover_ = -1;
  // The remover acts when this end of its pipe closes.
  int lifeline_ = -1;
};

}  // namespace rasmine::io
