#pragma once

#include "cli/command.hpp"
#include "stages/slurm/slurm_fetch.hpp"

namespace rasmine::cli {

// Adds --slurm and --since. `what` is asked for, such as "its jobs".
const stages::SlurmOptions& add_slurm_options(Command& command, const std::string& what);

// Throws InputError unless there are files, given as `argument`, or Slurm is to be asked.
void require_input(const stages::SlurmOptions& slurm, const std::vector<std::string>& files,
                   std::string_view argument);

}  // namespace rasmine::cli
