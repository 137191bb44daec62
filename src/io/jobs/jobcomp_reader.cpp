#include <fmt/core.h>

#include <algorithm>

#include "io/jobs/job_formats.hpp"

// Slurm's jobcomp/filetxt: "JobId=1 UserId=ann(1000) ... Name=... JobState=... WorkDir=...".
// Nothing is quoted, but the keys come in a fixed order.
namespace rasmine::io {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view value_of(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at == kNowhere) return "";
  text.remove_prefix(at + key.size());
  return trim(text.substr(0, text.find(' ')));
}

// A name can hold " JobState=" too, but is not followed by the partition and the time limit.
std::size_t end_of_name(std::string_view record, std::size_t from) {
  for (std::size_t at = from; (at = record.find(" JobState=", at)) != kNowhere; ++at) {
    const std::vector<std::string_view> words = words_of(record.substr(at, 512));
    if (words.size() > 2 && words[1].starts_with("Partition=") &&
        words[2].starts_with("TimeLimit=")) {
      return at;
    }
  }
  return kNowhere;
}

// As sacct writes it, so that the two sources can share a store.
std::string id_of(std::string_view head, std::string_view tail) {
  if (const auto task = value_of(tail, " ArrayTaskId="); !task.empty() && task != "4294967294") {
    return fmt::format("{}_{}", value_of(tail, " ArrayJobId="), task);
  }
  if (const auto offset = value_of(tail, " HetJobOffset="); !offset.empty()) {
    return fmt::format("{}+{}", value_of(tail, " HetJobId="), offset);
  }
  return std::string(value_of(head, "JobId="));
}

std::string add_record(std::string_view record, std::uint64_t line, JobCollector& collector) {
  const std::size_t name = record.find(" Name=");
  const std::size_t state = end_of_name(record, name);
  const std::size_t workdir = record.find(" WorkDir=", state);
  const std::size_t after_workdir = record.rfind(" ReservationName=");
  if (workdir == kNowhere || after_workdir == kNowhere || after_workdir < workdir) {
    return "the record is cut short, or older than Slurm's SubmitTime field";
  }
  const std::string_view head = record.substr(0, name);
  const std::string_view middle = record.substr(state, workdir - state);
  const std::string_view tail = record.substr(after_workdir);
  const auto text_between = [&](std::size_t key, std::size_t end) {
    const std::size_t begin = record.find('=', key) + 1;
    return trim(record.substr(begin, end - begin));
  };
  const std::string id = id_of(head, tail);
  JobRow row;
  row[kIdRole] = id;
  row[kUserRole] = value_of(head, " UserId=");
  row[kUserRole] = row[kUserRole].substr(0, row[kUserRole].find('('));
  row[kNameRole] = text_between(name, state);
  row[kWorkdirRole] = text_between(workdir, after_workdir);
  row[kStateRole] = value_of(middle, " JobState=");
  // An attempt that is written out while the job is pending has been requeued.
  if (row[kStateRole] == "PENDING") row[kStateRole] = "REQUEUED";
  row[kPartitionRole] = value_of(middle, " Partition=");
  row[kTimeLimitRole] = value_of(middle, " TimeLimit=");
  row[kStartRole] = value_of(middle, " StartTime=");
  row[kEndRole] = value_of(middle, " EndTime=");
  row[kNodesRole] = value_of(middle, " NodeCnt=");
  row[kCpusRole] = value_of(middle, " ProcCnt=");
  row[kSubmitRole] = value_of(tail, " SubmitTime=");
  row[kNodeListRole] = value_of(middle, " NodeList=");
  row[kAllocatedRole] = value_of(tail, " Tres=");
  row[kGenericResourcesRole] = value_of(tail, " Gres=");
  row[kAccountRole] = value_of(tail, " Account=");
  row[kClusterRole] = value_of(tail, " Cluster=");
  // Slurm's word for a job with no association.
  for (const ColumnRole role : {kAccountRole, kClusterRole}) {
    if (row[role] == "unknown") row[role] = "";
  }
  row[kExitCodeRole] = value_of(tail, " ExitCode=");
  return collector.add(row, line);
}

bool is_jobcomp_line(std::string_view line) {
  return line.starts_with("JobId=") && line.find(" UserId=") != kNowhere;
}

bool has_submit_time(std::string_view record) {
  return record.find(" SubmitTime=", record.rfind(" ReservationName=")) != kNowhere;
}

void read_jobcomp(LineReader& lines, JobCollector& collector) {
  read_records(lines, collector,
               {is_jobcomp_line, has_submit_time, "the line does not begin with JobId="},
               add_record);
}

}  // namespace

const JobFormat kJobcompJobs{is_jobcomp_line, read_jobcomp};

}  // namespace rasmine::io
