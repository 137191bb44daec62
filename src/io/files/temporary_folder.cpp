#include "io/files/temporary_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "io/files/child_process.hpp"
#include "io/files/file.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

std::string usual_prefix() {
  const char* parent = std::getenv("TMPDIR");
  return fmt::format("{}/rasmine-", parent != nullptr && *parent != 0 ? parent : "/tmp");
}

}  // namespace

TemporaryFolder::TemporaryFolder() : TemporaryFolder(usual_prefix()) {}

TemporaryFolder::TemporaryFolder(const std::filesystem::path& prefix) {
  const std::string pattern = prefix.string() + "XXXXXX";
  std::string name = pattern;
  if (mkdtemp(name.data()) == nullptr) {
    const std::string failure = describe_failure("create", pattern);
    throw InputError(failure +
                     (prefix == usual_prefix() ? "; set TMPDIR to a folder with room" : ""));
  }
  path_ = name;
  start_remover();
}

// If there can be no remover, the destructor alone cleans up. It is spawned, since not every MPI
// survives a fork, and detached, since launchers signal a rank's process group and Slurm all of a
// job.
void TemporaryFolder::start_remover() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const char* const script = R"(trap '' INT TERM HUP; read -r _; command -p rm -rf -- "$0")";
  if (start_child({"/bin/sh", "-c", script, path_}, {.input = ends[0], .is_detached = true},
                  remover_) != 0) {
    remover_ = -1;
  }
  close(ends[0]);
  lifeline_ = ends[1];
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  if (lifeline_ >= 0) close(lifeline_);
  if (remover_ > 0) waitpid(remover_, nullptr, 0);
}

}  // namespace rasmine::io
