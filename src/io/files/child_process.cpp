#include "io/files/child_process.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <string_view>

namespace rasmine::io {

int start_child(const std::vector<std::string>& words, const ChildSetup& setup, pid_t& child) {
  std::vector<char*> arguments;
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  const auto name_in = [](std::string_view entry) { return entry.substr(0, entry.find('=')); };
  std::vector<char*> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::ranges::count(setup.environment, name_in(*entry), name_in) == 0)
      variables.push_back(*entry);
  }
  for (const std::string& change : setup.environment) {
    if (name_in(change) != change) variables.push_back(const_cast<char*>(change.c_str()));
  }
  variables.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, setup.input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, setup.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, setup.errors, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (setup.leads_group) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  if (setup.is_detached) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  }
  const int error =
      posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

std::string describe_ending(int status) {
  return WIFEXITED(status) ? fmt::format("failed with status {}", WEXITSTATUS(status))
                           : fmt::format("died of signal {}", WTERMSIG(status));
}

}  // namespace rasmine::io
