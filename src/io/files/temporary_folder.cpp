#include "io/files/temporary_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "io/files/file.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

void remove_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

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
// survives a fork, and in a session of its own, since launchers kill a rank's whole process group.
void TemporaryFolder::start_remover() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
  // Slurm signals the remover too.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  std::array<const char*, 5> words{"sh", "-c",
                                   R"(trap '' INT TERM HUP; read -r _; command -p rm -rf -- "$0")",
                                   path_.c_str(), nullptr};
  if (posix_spawn(&remover_, "/bin/sh", &files, &attributes, const_cast<char**>(words.data()),
                  environ) != 0) {
    remover_ = -1;
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  close(ends[0]);
  lifeline_ = ends[1];
}

TemporaryFolder::~TemporaryFolder() {
  remove_folder(path_);
  if (lifeline_ >= 0) close(lifeline_);
  if (remover_ > 0) waitpid(remover_, nullptr, 0);
}

}  // namespace rasmine::io
