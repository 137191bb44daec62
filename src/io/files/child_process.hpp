#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace rasmine::io {

struct ChildSetup {
  // The descriptors that become its standard streams.
  int input = 0;
  int output = 1;
  int errors = 2;
  // Changes to this process's environment: NAME=VALUE sets a variable, and NAME removes it.
  std::vector<std::string> environment{};
  // Then it can be killed together with its own children.
  bool leads_group = false;
  // It has a session of its own and blocks SIGTERM, so that it outlives a job that is killed.
  bool is_detached = false;
};

// Starts a program from the PATH, with no shell. Returns an error number, or 0.
int start_child(const std::vector<std::string>& words, const ChildSetup& setup, pid_t& child);

// "failed with status 1" or "died of signal 9", for a status from waitpid.
std::string describe_ending(int status);

}  // namespace rasmine::io
