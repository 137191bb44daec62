#include "cli/table_output.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "io/files/file.hpp"
#include "io/hdf5/column_reader.hpp"

namespace rasmine::cli {

void TableOutput::add_options(Command& command) {
  command.option("-o,--output", path, "Write to this file, whole or not at all").value_name("FILE");
  command.flag("--raw", raw, "Leave text as it is, even if a spreadsheet would run it");
}

void TableOutput::write(Invocation& call, const std::function<void(io::CsvWriter&)>& fill) const {
  mpi::Communicator& comm = call.context.comm;
  std::optional<io::AtomicFile> file;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(nullptr, std::fclose);
  const bool is_to_file = !path.empty() && path != "-";
  if (is_to_file && comm.is_root()) {
    if (io::begins_like(path, io::column_file_mark("[a-z-]+") + "|rasmine-model ")) {
      throw InputError(path + " is a store's file or a model; give -o another name");
    }
    stream.reset(fdopen(dup(file.emplace(path).descriptor()), "w"));
  } else if (is_to_file) {
    // A launcher's output can be a terminal, for which this rank would escape its rows.
    stream.reset(std::fopen("/dev/null", "w"));
  }
  if (is_to_file && !stream) throw std::runtime_error(io::describe_failure("write", path));
  io::CsvWriter csv(is_to_file ? stream.get() : stdout, raw);
  fill(csv);
  comm.vote();
  if (!file) return;
  if (std::fclose(stream.release()) != 0) {
    throw std::runtime_error(io::describe_failure("write", path));
  }
  file->commit();
}

}  // namespace rasmine::cli
