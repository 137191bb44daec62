#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "io/jobs/job_formats.hpp"
#include "io/jobs/job_resources.hpp"

// Grid Engine's accounting file, as accounting(5) has it: a line of fields for each job, parted by
// colons, or from version 9 on a JSON object with the same names.
namespace rasmine::io {
namespace {

// Those of version 6.1. Later versions add to them.
constexpr std::size_t kLeastGridEngineFields = 43;

struct GridEngineJob {
  std::string_view qname, hostname, owner, job_name, job_number, account, submission_time,
      start_time, end_time, failed, exit_status, project, slots, task_number, category, pe_taskid,
      maxvmem, deleted_by, cwd, ru_wallclock;

  // From a category such as "-U aero -l h_rt=7200,h_vmem=4G".
  std::string_view request(std::string_view name) const {
    for (std::string_view rest = category; !rest.empty();) {
      std::string_view item = take_until(rest, " ,");
      if (take_until(item, "=") == name) return item;
    }
    return "";
  }

  // Univa writes this byte for a colon.
  std::optional<std::int64_t> seconds_asked() const {
    std::string text(request("h_rt"));
    std::ranges::replace(text, '\xff', ':');
    return parse_job_seconds(text, 1);
  }

  bool had_time_left() const {
    const std::int64_t ran = parse_digits(ru_wallclock.substr(0, ru_wallclock.find('.')));
    return request("h_cpu").empty() &&
           (request("h_rt").empty() || (ran > 0 && ran < seconds_asked().value_or(0) / 10 * 9));
  }

  // Code 37 stands for the limits on time and on memory alike, and 100 for any signal.
  bool was_killed_for_memory() const {
    const double limit = parse_bytes(request("h_vmem")).value_or(0);
    if (limit <= 0 || (failed != "37" && failed != "100")) return false;
    const auto shares = static_cast<double>(std::max<std::int64_t>(parse_digits(slots), 1));
    return parse_bytes(maxvmem).value_or(0) >= limit * shares ||
           (failed == "37" && had_time_left());
  }
};

struct GridEngineField {
  std::string_view GridEngineJob::*member;
  // Its key in JSON, and its place in a line.
  std::string_view name;
  std::size_t column;
};

constexpr GridEngineField kGridEngineFields[] = {
    {&GridEngineJob::qname, "qname", 0},
    {&GridEngineJob::hostname, "hostname", 1},
    {&GridEngineJob::owner, "owner", 3},
    {&GridEngineJob::job_name, "job_name", 4},
    {&GridEngineJob::job_number, "job_number", 5},
    {&GridEngineJob::account, "account", 6},
    {&GridEngineJob::submission_time, "submission_time", 8},
    {&GridEngineJob::start_time, "start_time", 9},
    {&GridEngineJob::end_time, "end_time", 10},
    {&GridEngineJob::failed, "failed", 11},
    {&GridEngineJob::exit_status, "exit_status", 12},
    {&GridEngineJob::ru_wallclock, "ru_wallclock", 13},
    {&GridEngineJob::project, "project", 31},
    {&GridEngineJob::slots, "slots", 34},
    {&GridEngineJob::task_number, "task_number", 35},
    {&GridEngineJob::category, "category", 39},
    {&GridEngineJob::pe_taskid, "pe_taskid", 41},
    {&GridEngineJob::maxvmem, "maxvmem", 42},
    {&GridEngineJob::deleted_by, "deleted_by", 46},
    {&GridEngineJob::cwd, "cwd", 50},
};

std::string add_grid_engine_job(const GridEngineJob& job, std::uint64_t line,
                                JobCollector& collector) {
  const auto is_given = [](std::string_view text) { return !text.empty() && text != "NONE"; };
  std::string id(job.job_number);
  if (parse_digits(job.task_number) > 0) id.append(".").append(job.task_number);
  // A task that a parallel job started on one of its hosts. Its submission time may be 0.
  if (is_given(job.pe_taskid)) {
    collector.add_host(id, job.hostname, job.start_time, job.end_time);
    return "";
  }
  if (job.submission_time == "0" && job.start_time == "0") {
    collector.notice("attempts that never started and have no submission time are left out");
    return "";
  }
  const std::string limit = as_time_limit(job.seconds_asked());
  JobRow row;
  row[kIdRole] = id;
  row[kUserRole] = job.owner;
  row[kNameRole] = job.job_name;
  row[kPartitionRole] = job.qname;
  row[kSubmitRole] = job.submission_time;
  row[kStartRole] = job.start_time;
  row[kEndRole] = job.end_time;
  row[kCpusRole] = job.slots;
  row[kTimeLimitRole] = limit;
  row[kNodeListRole] = job.hostname;
  row[kFailedRole] = job.failed;
  row[kExitStatusRole] = job.exit_status;
  // "sge" is the account of a job that names none.
  row[kAccountRole] = is_given(job.project) ? job.project : job.account == "sge" ? "" : job.account;
  if (job.cwd.starts_with('/')) row[kWorkdirRole] = job.cwd;
  if (job.was_killed_for_memory()) row[kStateRole] = "OUT_OF_MEMORY";
  if (job.deleted_by.find('@') != std::string_view::npos) row[kStateRole] = "CANCELLED";
  return collector.add_whole_job(row, line);
}

std::vector<std::string_view> colon_fields(std::string_view line) {
  std::vector<std::string_view> fields;
  fields.reserve(64);
  while (!line.empty()) fields.push_back(take_until(line, ":"));
  return fields;
}

bool has_grid_engine_shape(const std::vector<std::string_view>& fields) {
  const auto is_count = [&](std::size_t at) { return parse_digits(fields[at]) >= 0; };
  return fields.size() >= kLeastGridEngineFields &&
         std::ranges::all_of(std::array<std::size_t, 5>{5, 8, 9, 10, 11}, is_count);
}

bool shows_grid_engine(std::string_view line) {
  return has_grid_engine_shape(colon_fields(line));
}

bool begins_grid_engine_record(std::string_view line) {
  return !line.starts_with('#') && line.find(':') != line.npos;
}

std::string add_grid_engine_record(std::string_view record, std::uint64_t line,
                                   JobCollector& collector) {
  std::vector<std::string_view> fields = colon_fields(trim(record));
  if (!has_grid_engine_shape(fields)) {
    return fmt::format(
        "its {} fields are not Grid Engine's 43 or more, with times as the 9th to 11th",
        fields.size());
  }
  // A category may hold colons, as in h_rt=2:00:00. The field after it has decimals.
  constexpr std::size_t kCategory = 39;
  const auto category = fields.begin() + kCategory;
  const auto wait = std::find_if(category + 1, fields.end() - 2, [](std::string_view field) {
    return parse_digits(take_until(field, ".")) >= 0 && parse_digits(field) >= 0;
  });
  if (wait != fields.end() - 2) {
    *category = {category->data(), wait->data() - 1};
    fields.erase(category + 1, wait);
  }
  fields.resize(51);
  GridEngineJob job;
  for (const auto& [member, name, column] : kGridEngineFields) job.*member = fields[column];
  return add_grid_engine_job(job, line, collector);
}

void read_grid_engine(LineReader& lines, JobCollector& collector) {
  read_records(lines, collector, {begins_grid_engine_record, nullptr, "the line has no colon"},
               add_grid_engine_record);
}

}  // namespace

const JobFormat kGridEngineJobs{shows_grid_engine, read_grid_engine};

std::string add_grid_engine_object(const JsonMembers& object, std::uint64_t line,
                                   JobCollector& collector) {
  std::deque<std::string> numbers;
  GridEngineJob job;
  for (const auto& [member, name, column] : kGridEngineFields) {
    // Versions differ in the object that holds the usage, so a name counts at any depth.
    const auto found = std::ranges::find(object.all(), name, &JsonMember::key);
    if (found == object.all().end() || found->kind == JsonMember::Kind::kNull) continue;
    const bool is_number = found->kind == JsonMember::Kind::kLiteral;
    job.*member = is_number
                      ? std::string_view(numbers.emplace_back(job_value_text(object, &*found)))
                      : found->text;
  }
  return add_grid_engine_job(job, line, collector);
}

}  // namespace rasmine::io
