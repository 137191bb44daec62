#include "cli/slurm_options.hpp"

#include <fmt/core.h>

namespace rasmine::cli {

const stages::SlurmOptions& add_slurm_options(Command& command, const std::string& what) {
  auto& options = command.keep<stages::SlurmOptions>();
  command.flag("--slurm", options.asks,
               fmt::format("Ask Slurm for {}, and add what the store lacks", what));
  command
      .option("--since", options.since,
              "How far back to ask, such as 2025-01-01 or 90d; a year for a new store")
      .value_name("TIME");
  return options;
}

void require_input(const stages::SlurmOptions& slurm, const std::vector<std::string>& files,
                   std::string_view argument) {
  if (slurm.asks) return;
  if (files.empty()) throw InputError(fmt::format("{} is required, or else --slurm", argument));
  if (!slurm.since.empty()) throw InputError("--since is only for --slurm");
}

}  // namespace rasmine::cli
