#include "cli/table_output.hpp"

#include <unistd.h>

#include "io/files/file.hpp"

namespace rasmine::cli {
namespace {

namespace fs = std::filesystem;

// How the tables of every release begin. Columns are only ever added at the end.
constexpr const char* kTableMark =
    "time,last_time,location,job,type,category,fatal,runs,|"
    "time,last_time,location,type,category,fatal,records,|"
    "time,last_time,records,location,type,category,|"
    "time,location,type,category,fatal,records,runs,|"
    "time,predictor,cover_start,cover_end,|"
    "time,ranker,rank,node|"
    "type,category,fatal,records,runs,events|"
    "file,line,reason,text|"
    "body,head,support,confidence,lift,event_set_confidence|"
    "start,end,node,category,message,mass_failure,|"
    "job_id,user,state,node,outage_start,|"
    "job_id,user,end,node_list,node_hours|"
    "job_id,user,name,workdir,partition,state,submit,start,end,nodes,cpus,time_limit_minutes,"
    "name_group,|"
    "job_id,submit,end,state,(weekday,hour,user|last-outcome|tree|forest|history)[,\n]";

// The file that writing to `path` replaces, or creates. Devices and pipes are written in place.
fs::path file_to_replace(fs::path path) {
  if (path == "/dev/stderr") return path;
  io::require_replaceable(path, kTableMark, "table of rasmine's; give -o another name");
  std::error_code ignored;
  const fs::file_type type = fs::status(path, ignored).type();
  if (type != fs::file_type::regular && type != fs::file_type::not_found) return path;
  while (fs::is_symlink(path, ignored)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

}  // namespace

void TableOutput::add_options(Command& command) {
  command.option("-o,--output", path, "Write to this file, whole or not at all").value_name("FILE");
  command.flag("--raw", raw, "Leave text as it is, even if a spreadsheet would run it");
}

void TableOutput::write(Invocation& call, const std::function<void(io::CsvWriter&)>& fill) const {
  mpi::Communicator& comm = call.context.comm;
  std::optional<io::AtomicFile> file;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(nullptr, std::fclose);
  const bool is_to_file = !path.empty() && path != "-" && path != "/dev/stdout";
  if (is_to_file && comm.is_root()) {
    stream.reset(fdopen(dup(file.emplace(file_to_replace(path)).descriptor()), "w"));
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
