#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/jobs/job_formats.hpp"

// LSF's lsb.acct: "JOB_FINISH" "10.1" 1710403950 4102 ... Fields are parted by spaces, and a list
// follows its length. The names below are those of its manual.
namespace rasmine::io {
namespace {

enum LsfHeadField : std::uint8_t {
  kLsfEventTime = 2,
  kLsfJobId = 3,
  kLsfNumProcessors = 6,
  kLsfSubmitTime = 7,
  kLsfStartTime = 10,
  kLsfUserName = 11,
  kLsfQueue = 12,
  kLsfCwd = 17,
  kLsfNumAskedHosts = 22
};

// Counted from the end of the execution hosts.
enum LsfTailField : std::uint8_t {
  kLsfStatus = 0,
  kLsfJobName = 2,
  kLsfProjectName = 24,
  kLsfExitStatus = 25,
  kLsfIndex = 29,
  kLsfExitInfo = 38,
  kLsfOptions2 = 48
};

constexpr std::int64_t kLsfExit = 32;
constexpr std::int64_t kLsfDone = 64;

// Past the record's end they are empty.
class LsfFields {
 public:
  explicit LsfFields(std::string_view record) {
    split_cells(trim(record), " ", cells_);
    std::erase_if(cells_, [](const Cell& cell) { return cell.written.empty(); });
  }

  std::size_t size() const { return cells_.size(); }
  Cell cell(std::size_t at) const { return at < cells_.size() ? cells_[at] : Cell{}; }
  std::string_view text(std::size_t at) const { return cell(at).text(); }
  // -1 for anything but a count.
  std::int64_t number(std::size_t at) const { return parse_digits(cell(at).written); }

  // The place after the list whose length is at `at`.
  std::size_t after_list(std::size_t at) const {
    const std::int64_t length = number(at);
    return length < 0 || length > std::ssize(cells_) ? cells_.size() : at + 1 + length;
  }

 private:
  std::vector<Cell> cells_;
};

// By the TERM_ reasons of lsbatch.h.
std::string_view lsf_state_of(std::int64_t reason, bool has_started) {
  switch (reason) {
    case 1:  // PREEMPT
    case 2:  // WINDOW
    case 3:  // LOAD
      return "PREEMPTED";
    case 5:   // RUNLIMIT
    case 12:  // CPULIMIT
      return "TIMEOUT";
    case 6:
      return "DEADLINE";
    case 8:   // FORCE_OWNER
    case 9:   // FORCE_ADMIN
    case 13:  // CHKPNT
    case 14:  // OWNER
    case 15:  // ADMIN
    case 23:  // BUCKET_KILL
    case 27:  // ORPHAN_SYSTEM
      return "CANCELLED";
    case 10:  // REQUEUE_OWNER
    case 11:  // REQUEUE_ADMIN
      return "REQUEUED";
    case 16:  // MEMLIMIT
    case 20:  // SWAP
      return "OUT_OF_MEMORY";
    case 19:  // ZOMBIE
    case 26:  // REMOVE_HUNG_JOB
      return "NODE_FAIL";
    default:
      return has_started || reason > 0 ? "FAILED" : "CANCELLED";
  }
}

// Versions differ this far into a record, so it is found by its shape: runLimit and options3, then
// avgMem and two texts. Servers write those two in that order, and the manual has the reverse, so
// the limit is the one that is whole minutes.
std::optional<std::int64_t> lsf_run_limit(const LsfFields& fields, std::size_t tail) {
  const auto is_text = [&](std::size_t at) { return fields.cell(at).quoted; };
  for (std::size_t at = tail + kLsfOptions2 + 1; at + 4 < fields.size(); ++at) {
    if (is_text(at) || is_text(at + 1) || is_text(at + 2) || !is_text(at + 3) || !is_text(at + 4))
      continue;
    for (const std::int64_t seconds : {fields.number(at), fields.number(at + 1)}) {
      if (seconds < 0) return std::nullopt;
      if (seconds > 0 && seconds % 60 == 0) return seconds;
    }
    break;
  }
  return std::nullopt;
}

std::string add_lsf_record(std::string_view record, std::uint64_t line, JobCollector& collector) {
  if (!record.starts_with("\"JOB_FINISH\"")) return "";
  const LsfFields fields(record);
  const std::size_t hosts = fields.after_list(kLsfNumAskedHosts);
  const std::size_t tail = fields.after_list(hosts);
  const std::int64_t status = fields.number(tail + kLsfStatus);
  const std::int64_t index = fields.number(tail + kLsfIndex);
  if (status < 0 || index < 0 || (status & (kLsfExit | kLsfDone)) == 0) {
    return "the record is cut short, or has no status 32 or 64 after its hosts";
  }
  // There is one for each slot.
  std::string names;
  for (std::size_t at = hosts + 1; at < tail; ++at) {
    if (fields.text(at) != fields.text(at - 1) || names.empty()) {
      names.append(names.empty() ? "" : ":").append(fields.text(at));
    }
  }
  std::string id(fields.text(kLsfJobId));
  if (index > 0) id += fmt::format("[{}]", index);
  // As wait() gives it.
  const std::int64_t wait_status = fields.number(tail + kLsfExitStatus);
  const std::string exit =
      wait_status < 0 ? "" : fmt::format("{}:{}", wait_status >> 8 & 0xff, wait_status & 0x7f);
  const std::string limit = as_time_limit(lsf_run_limit(fields, tail));
  std::string name, workdir;
  JobRow row;
  row[kIdRole] = id;
  row[kUserRole] = fields.text(kLsfUserName);
  row[kNameRole] = fields.cell(tail + kLsfJobName).unquoted(name);
  row[kWorkdirRole] = fields.cell(kLsfCwd).unquoted(workdir);
  row[kPartitionRole] = fields.text(kLsfQueue);
  row[kAccountRole] = fields.text(tail + kLsfProjectName);
  row[kStateRole] = (status & kLsfDone) != 0 ? "COMPLETED"
                                             : lsf_state_of(fields.number(tail + kLsfExitInfo),
                                                            fields.number(kLsfStartTime) > 0);
  row[kSubmitRole] = fields.text(kLsfSubmitTime);
  row[kStartRole] = fields.text(kLsfStartTime);
  row[kEndRole] = fields.text(kLsfEventTime);
  row[kCpusRole] = fields.text(kLsfNumProcessors);
  row[kTimeLimitRole] = limit;
  row[kNodeListRole] = names;
  row[kExitCodeRole] = exit;
  return collector.add(row, line);
}

// A type in capitals, and a version.
bool begins_lsf_record(std::string_view line) {
  if (!line.starts_with("\"JOB_") && !line.starts_with("\"EVENT_")) return false;
  const std::size_t end = line.find('"', 1);
  return end != line.npos && end + 3 < line.size() && line.substr(end, 3) == "\" \"" &&
         absl::ascii_isdigit(line[end + 3]);
}

// A command or a name may hold a line break.
bool has_closed_quotes(std::string_view record) {
  return std::ranges::count(record, '"') % 2 == 0;
}

void read_lsf(LineReader& lines, JobCollector& collector) {
  read_records(
      lines, collector,
      {begins_lsf_record, has_closed_quotes, "the line does not begin with a record's type"},
      add_lsf_record);
}

}  // namespace

const JobFormat kLsfJobs{begins_lsf_record, read_lsf};

}  // namespace rasmine::io
