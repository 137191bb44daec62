#include "io/jobs/job_collector.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/jobs/job_ending.hpp"
#include "io/jobs/job_resources.hpp"
#include "io/jobs/job_values.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "kernels/jobs/attempts.hpp"
#include "kernels/nodes/host_list.hpp"

namespace rasmine::io {
namespace {

using jobs::Job;
using jobs::kUnknown;

constexpr std::string_view kSacctCommand =
    "SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0 sacct -a -D -P -S now-90days -E now "
    "-o JobID,User,JobName,Submit,Start,End,NNodes,ReqCPUS,Timelimit,Partition,State,"
    "NodeList,Account,ExitCode,AllocTRES,ReqMem,MaxRSS,WorkDir";
// A file of nothing but unreadable rows is refused after this many.
constexpr std::uint64_t kHopelessRows = 1000;

std::string unreadable(std::string_view what, std::string_view value) {
  return fmt::format("'{}' is not {}", abbreviated(to_utf8(value), 60), what);
}

std::string read_resources(const JobRow& row, Job& job) {
  const auto nodes = parse_job_count(row[kNodesRole]);
  const auto cpus = parse_job_count(row[kCpusRole]);
  const bool is_in_seconds = row[kTimeLimitRole].empty();
  const std::string_view limit_text = row[is_in_seconds ? kLimitSecondsRole : kTimeLimitRole];
  const auto limit = parse_time_limit(limit_text, is_in_seconds ? 1 : 60);
  if (!nodes) return unreadable("a number of nodes", row[kNodesRole]);
  if (!cpus) return unreadable("a number of CPUs", row[kCpusRole]);
  if (!limit) return unreadable("a time limit", limit_text);
  job.nodes = *nodes;
  job.cpus = *cpus;
  job.time_limit_minutes = *limit;
  return "";
}

std::int64_t gpus_of(const JobRow& row) {
  std::int64_t gpus = count_or_unknown(row[kGpusRole]);
  // TRES has GPUs only where the site tracks them, so its 0 yields to GRES.
  if (gpus == kUnknown) {
    gpus = std::max(count_gpus(row[kAllocatedRole]), count_gpus(row[kGenericResourcesRole]));
  }
  return gpus == kUnknown ? count_gpus(row[kRequestedRole]) : gpus;
}

bool has_reached_time_limit(const JobRow& row, const Job& job) {
  const std::int64_t limit =
      std::max(parse_job_seconds(row[kTimeLimitRole], 60).value_or(kUnknown),
               parse_job_seconds(row[kLimitSecondsRole], 1).value_or(kUnknown));
  return limit > 0 && job.end != kNever && job.start < job.end &&
         job.end - job.start >= limit * kSecond;
}

std::string known_text(std::string_view text) {
  return text.empty() || text == "(null)" ? "" : to_utf8(text);
}

}  // namespace

void JobCollector::expect(ColumnRoles roles) {
  roles_ = roles;
  std::vector<std::string> missing;
  const auto require = [&](bool present, const char* name) {
    if (!present) missing.emplace_back(name);
  };
  require(roles[kIdRole], "JobID");
  require(roles[kUserRole] || roles[kUidRole], "User");
  require(roles[kSubmitRole], "Submit");
  if (options_.needs_outcomes) {
    require(roles[kEndRole] || (roles[kStartRole] && roles[kElapsedRole]), "End");
    require(roles[kStateRole] || roles[kExitStatusRole], "State");
  }
  if (!missing.empty()) {
    throw InputError(fmt::format(
        "{} lacks the required column{} {}. If it has them under other names, list all its columns "
        "with --columns. This gives the right ones:\n  {}",
        summary_.file, missing.size() == 1 ? "" : "s", absl::StrJoin(missing, ", "),
        kSacctCommand));
  }
  require(roles[kNameRole], "JobName");
  require(roles[kWorkdirRole], "WorkDir");
  require(roles[kNodesRole] || roles[kNodeListRole], "NNodes");
  require(roles[kCpusRole], "ReqCPUS");
  require(roles[kTimeLimitRole] || roles[kLimitSecondsRole], "Timelimit");
  require(roles[kPartitionRole], "Partition");
  require(roles[kStartRole] || roles[kElapsedRole] || !options_.needs_outcomes, "Start");
  if (!missing.empty()) {
    notice(fmt::format("no {} column, so the features that need {} are off",
                       absl::StrJoin(missing, " or "), missing.size() == 1 ? "it" : "them"));
  }
}

// sacct gives a step no user, and prints it right after its job or that job's other steps.
bool JobCollector::is_step(const JobRow& row) {
  const std::string_view id = row[kIdRole];
  const std::string_view job = id.substr(0, id.find('.'));
  const bool has_user = !means_unknown(row[kUserRole]) || !means_unknown(row[kUidRole]);
  if (could_be_task_id(id) && has_user) {
    if (range_) throw MustBeReadWhole();
    return job == last_job_;
  }
  last_job_ = job;
  // In fixed widths, the id of a step may be cut before its dot.
  return is_step_id(id) || (!has_user && id.ends_with('+'));
}

std::string JobCollector::add(const JobRow& row, std::uint64_t line) {
  if (row[kIdRole].find_first_of(" \n") != std::string_view::npos || !is_step(row)) {
    return add_whole_job(row, line);
  }
  count_step();
  try {
    add_step(row);
  } catch (const InputError& error) {
    fail(line, error.what());
  }
  return "";
}

void JobCollector::add_step(const JobRow& row) {
  const std::int64_t used = memory_used_by(row[kMemoryUsedRole]);
  const std::string_view state = row[kStateRole];
  const bool ran_out =
      state.find_first_of("Oo") == 0 && jobs::normalize_state(state) == "OUT_OF_MEMORY";
  if (used == kUnknown && !ran_out) return;
  const std::string_view id = row[kIdRole].substr(0, row[kIdRole].find('.'));
  Job step = jobs::fragment_of(to_utf8(id), kNever);
  step.memory_used_mib = used;
  if (ran_out) step.state = "OUT_OF_MEMORY";
  const bool is_cut = id.ends_with('+');
  if (held_ && (is_cut ? held_->id.starts_with(id.substr(0, id.size() - 1)) : held_->id == id)) {
    jobs::add_fragment(*held_, step);
  } else if (!is_cut) {
    step.start = times_.parse(row[roles_[kStartRole] ? kStartRole : kSubmitRole]).value_or(kNever);
    sink_(std::move(step));
  }
}

void JobCollector::add_host(std::string_view id, std::string_view host, std::string_view start,
                            std::string_view end) {
  count_step();
  const Micros first = times_.parse(start).value_or(kNever);
  const Micros last = times_.parse(end).value_or(kNever);
  if (first == kNever || last == kNever) return;
  // Its middle lies within the run, even where the hosts' clocks differ a little.
  Job task = jobs::fragment_of(to_utf8(id), first + (last - first) / 2);
  task.node_list = to_utf8(as_host_list(host));
  if (nodes::find_host_list_fault(task.node_list) == nullptr) sink_(std::move(task));
}

std::string JobCollector::add_whole_job(const JobRow& row, std::uint64_t line) {
  const std::string_view id = row[kIdRole];
  if (id.empty() || id.find_first_of(" \n") != id.npos) return unreadable("a job id", id);
  if (id.ends_with('+') && id.find('[') == id.npos) {
    // Its steps must not be taken for those of the job before.
    release_held();
    return fmt::format("the id '{}' is cut short; use sacct -P", abbreviated(to_utf8(id), 60));
  }
  JobEnding ending = ending_of(row, roles_);
  Job job;
  job.state = std::move(ending.state);
  if (job.state.empty() && row[kStateRole].empty() && !options_.needs_outcomes)
    job.state = "PENDING";
  if (job.state.empty())
    return ending.fault ? ending.fault : unreadable("a job state", row[kStateRole]);
  std::string cause = read_resources(row, job);
  try {
    if (cause.empty()) cause = read_times(row, job);
  } catch (const InputError& error) {
    fail(line, error.what());
  }
  if (cause.empty()) cause = read_nodes(row, job);
  if (!cause.empty()) return cause;
  if (ending.was_killed && has_reached_time_limit(row, job)) job.state = "TIMEOUT";
  job.exit_code = ending.exit_code;
  job.signal = ending.signal;
  job.gpus = gpus_of(row);
  job.memory_asked_mib = memory_asked_for(row[kMemoryAskedRole], job);
  job.memory_used_mib = memory_used_by(row[kMemoryUsedRole]);
  job.account = known_text(row[kAccountRole]);
  // A name that sacct cut short would part a job from its other rows.
  if (!row[kClusterRole].ends_with('+')) job.cluster = known_text(row[kClusterRole]);
  job.id = to_utf8(id.ends_with(".0") ? id.substr(0, id.size() - 2) : id);
  job.user = to_utf8(row[kUserRole].empty() ? row[kUidRole] : row[kUserRole]);
  job.name = to_utf8(row[kNameRole]);
  job.workdir = to_utf8(row[kWorkdirRole]);
  job.partition = to_utf8(row[kPartitionRole]);
  summary_.simulated = summary_.simulated || row[kClusterRole] == kSimulatedCluster;
  return add_tasks(std::move(job));
}

std::string JobCollector::read_times(const JobRow& row, Job& job) {
  const std::optional<Micros> submit = times_.parse(row[kSubmitRole]);
  if (!submit || *submit == kNever) return unreadable("a submit time", row[kSubmitRole]);
  const std::optional<Micros> start = times_.parse(row[kStartRole], *submit);
  if (!start) return unreadable("a start time", row[kStartRole]);
  const std::optional<Micros> end =
      times_.parse(row[kEndRole], *start == kNever ? *submit : *start);
  if (!end) return unreadable("an end time", row[kEndRole]);
  const std::int64_t elapsed = parse_job_seconds(row[kElapsedRole], 1).value_or(kUnknown);
  job.submit = *submit;
  job.start = *start;
  job.end = *end;
  if (elapsed != kUnknown && !roles_[kEndRole] && job.start != kNever) {
    job.end = job.start + elapsed * kSecond;
  }
  if (jobs::is_active_state(job.state)) job.end = kNever;
  if (elapsed != kUnknown && !roles_[kStartRole] && job.end != kNever) {
    job.start = std::max(job.submit, job.end - elapsed * kSecond);
  }
  if (job.state == "PENDING") job.start = kNever;
  // Local times read without their zone run backwards by an hour each autumn.
  if (job.end < job.submit - kHour) return "the job ends before it is submitted";
  if (job.end < job.submit) job.end += kHour;
  return "";
}

std::string JobCollector::read_nodes(const JobRow& row, Job& job) {
  const std::string_view text = row[kNodeListRole];
  if (text.empty()) return "";
  if (text.ends_with('+')) {
    if (!text.starts_with("None ")) {
      notice(
          "sacct cut some node lists short at '+', so those jobs have no nodes; "
          "sacct -P writes them whole");
    }
    return "";
  }
  job.node_list = to_utf8(as_host_list(text));
  if (const char* fault = nodes::find_host_list_fault(job.node_list)) {
    return fmt::format("{}: '{}'", fault, abbreviated(to_utf8(text), 60));
  }
  if (job.nodes == kUnknown && !job.node_list.empty()) {
    job.nodes = static_cast<std::int64_t>(nodes::count_hosts(job.node_list));
  }
  return "";
}

// A range of pending tasks becomes the tasks, so that each meets its own row in a later dump.
std::string JobCollector::add_tasks(Job job) {
  const std::string id = job.id;
  const std::optional<TaskList> tasks = waiting_tasks(id);
  if (!tasks) {
    add(std::move(job));
    return "";
  }
  if (tasks->is_malformed) return unreadable("a list of an array's tasks", id);
  if (tasks->is_cut) {
    notice(
        "sacct cut some lists of an array's waiting tasks short, and the rest of those tasks "
        "are left out; SLURM_BITSTR_LEN=0 sacct -P writes them whole");
  }
  ++summary_.rows;
  release_held();
  for (const TaskRange& range : tasks->ranges) {
    for (std::int64_t task = range.first; task <= range.last; task += range.step) {
      job.id = fmt::format("{}{}{}", tasks->before, task, tasks->after);
      sink_(Job(job));
    }
  }
  return "";
}

void JobCollector::add(Job job) {
  ++summary_.rows;
  release_held();
  held_ = std::move(job);
}

void JobCollector::release_held() {
  if (held_) sink_(*std::exchange(held_, std::nullopt));
}

void JobCollector::reject(std::uint64_t line, std::string_view cause) {
  summary_.reject(line, cause);
  if (summary_.rows == 0 && summary_.rejected >= kHopelessRows && options_.max_rejected < 1) {
    summary_.refuse_rejections();
  }
}

void JobCollector::note_joined_line(std::uint64_t line) {
  if (summary_.joined_line == 0) summary_.joined_line = line;
}

void JobCollector::fail(std::uint64_t line, std::string_view cause) const {
  throw InputError(fmt::format("{}:{}: {}", summary_.file, line, cause));
}

void JobCollector::refuse_format(std::string_view first_line) const {
  throw InputError(fmt::format(
      "{} is not sacct output, a jobcomp file, the accounting of PBS, LSF or Grid Engine, CSV with "
      "known column names, or SWF; it begins '{}'. Name a table's columns with --columns "
      "JobID,User,Submit,End,State,... or run:\n  {}",
      summary_.file, abbreviated(to_utf8(first_line), 60), kSacctCommand));
}

}  // namespace rasmine::io
