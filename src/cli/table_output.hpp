#pragma once

#include <functional>
#include <string>

#include "cli/command.hpp"
#include "io/text/csv_writer.hpp"

namespace rasmine::cli {

// Where a command's CSV goes.
struct TableOutput {
  // Empty for standard output.
  std::string path;
  bool raw = false;

  // Adds -o and --raw.
  void add_options(Command& command);
  // Collective. The file appears only if `fill` has succeeded on every rank.
  void write(Invocation& call, const std::function<void(io::CsvWriter&)>& fill) const;
};

}  // namespace rasmine::cli
