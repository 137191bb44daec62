#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/jobs/job_ending.hpp"
#include "io/jobs/job_formats.hpp"
#include "kernels/base/text.hpp"
#include "kernels/records/pattern.hpp"

namespace rasmine::io {

// From Slurm 23.02 a number may be an object of "set", "infinite" and "number", and from 23.11 a
// state is a list of the state and its flags.
std::string job_value_text(const JsonMembers& job, const JsonMember* value) {
  if (value == nullptr) return "";
  if (value->kind == JsonMember::Kind::kString) return std::string(trim(value->text));
  if (value->kind == JsonMember::Kind::kObject) {
    const auto has = [&](std::string_view key, std::string_view literal) {
      const JsonMember* flag = job.find({key}, value);
      return flag != nullptr && flag->text == literal;
    };
    if (has("set", "false") || has("infinite", "true")) return "";
    return job_value_text(job, job.find({"number"}, value));
  }
  double number = 0;
  return absl::SimpleAtod(std::string(value->text), &number) ? fmt::format("{:.0f}", number) : "";
}

namespace {

std::string id_of(const JsonMembers& job) {
  const auto text = [&](const char* group, const char* key) {
    return job_value_text(job, job.find({group, key}));
  };
  const auto is_set = [](const std::string& id) { return !id.empty() && id != "0"; };
  const std::string array = text("array", "job_id");
  const std::string task = text("array", "task_id");
  const std::string range = text("array", "task");
  const std::string parts = text("het", "job_id");
  if (is_set(array) && !task.empty() && task != "4294967294") return array + "_" + task;
  if (is_set(array) && !range.empty()) return array + "_[" + range + "]";
  if (is_set(parts)) return parts + "+" + text("het", "job_offset");
  return job_value_text(job, job.find({"job_id"}));
}

// A list of TRES, as "gres/gpu=2,...". It names no other resource, but is not empty if there is
// one.
std::string gpus_among(const JsonMember* list, JsonMembers& resource) {
  if (list == nullptr || list->kind != JsonMember::Kind::kList) return "";
  std::string text;
  for (std::size_t open = 0; (open = list->text.find('{', open)) != list->text.npos;) {
    const std::size_t close = std::min(list->text.find('}', open), list->text.size());
    const std::string_view object = list->text.substr(open, close - open + 1);
    open = close;
    if (text.empty()) text = "cpu";
    if (object.find("\"gpu") == object.npos || resource.read(object) != JsonFault::kNone) continue;
    const auto part = [&](const char* key) {
      return job_value_text(resource, resource.find({key}));
    };
    text += fmt::format(",{}/{}={}", part("type"), part("name"), part("count"));
  }
  return text;
}

// From Slurm 22.05.4 on, only a step shows that a job failed for lack of memory.
std::string json_state_of(const JsonMembers& job) {
  static const Pattern step_ran_out(R"("state"\s*:\s*(?:\[\s*)?"OUT_OF_MEMORY")");
  const JsonMember* const current = job.find({"state", "current"});
  std::string state = current == nullptr || current->list.empty()
                          ? job_value_text(job, current)
                          : slurm_state_of_text(current->list);
  const JsonMember* const steps = job.find({"steps"});
  if (state == "FAILED" && steps != nullptr && step_ran_out.found_in(steps->text)) {
    state = "OUT_OF_MEMORY";
  }
  return state;
}

// As "CODE:SIGNAL".
std::string exit_of(const JsonMembers& job, std::string_view state) {
  const std::string status = job_value_text(job, job.find({"exit_code", "status"}));
  // Slurm 22.05 says this of jobs that exit with a code other than 0.
  if (status == "SUCCESS" && (state == "FAILED" || state == "OUT_OF_MEMORY")) return "";
  std::string signal = job_value_text(job, job.find({"exit_code", "signal", "id"}));
  if (signal.empty()) signal = job_value_text(job, job.find({"exit_code", "signal", "signal_id"}));
  if (!signal.empty() && signal != "0") return "0:" + signal;
  return job_value_text(job, job.find({"exit_code", "return_code"})) + ":0";
}

std::string add_job(const JsonMembers& job, JsonMembers& resource, std::uint64_t line,
                    JobCollector& collector) {
  if (job.find({"job_id"}) == nullptr) {
    return job.find({"job_number"}) == nullptr
               ? "the object is not a job of sacct --json or Grid Engine"
               : add_grid_engine_object(job, line, collector);
  }
  std::array<std::string, kNoRole> texts;
  const auto take = [&](ColumnRole role, std::initializer_list<std::string_view> keys) {
    if (texts[role].empty()) texts[role] = job_value_text(job, job.find(keys));
  };
  texts[kIdRole] = id_of(job);
  take(kUserRole, {"user"});
  take(kUserRole, {"association", "user"});
  take(kNameRole, {"name"});
  take(kWorkdirRole, {"working_directory"});
  take(kPartitionRole, {"partition"});
  texts[kStateRole] = json_state_of(job);
  take(kSubmitRole, {"time", "submission"});
  take(kStartRole, {"time", "start"});
  take(kEndRole, {"time", "end"});
  take(kTimeLimitRole, {"time", "limit"});
  take(kNodesRole, {"allocation_nodes"});
  take(kCpusRole, {"required", "CPUs"});
  take(kNodeListRole, {"nodes"});
  take(kAccountRole, {"account"});
  take(kClusterRole, {"cluster"});
  texts[kExitCodeRole] = exit_of(job, texts[kStateRole]);
  texts[kAllocatedRole] = gpus_among(job.find({"tres", "allocated"}), resource);
  texts[kRequestedRole] = gpus_among(job.find({"tres", "requested"}), resource);
  JobRow row;
  std::ranges::copy(texts, row.begin());
  return collector.add(row, line);
}

bool opens_json(std::string_view line) {
  return line.starts_with('{') || line == "[" ||
         (line.starts_with('[') && trim(line.substr(1)).find_first_of("{]") == 0);
}

// The jobs are cut out a few at a time, since simdjson would need the whole dump in memory.
void read_job_json(LineReader& lines, JobCollector& collector) {
  constexpr std::size_t kLongestJobBytes = 256 << 20;
  collector.expect(ColumnRoles().set());
  std::vector<std::string_view> objects;
  JsonCut cut;
  const auto frame = [&](std::string_view text, bool at_end) {
    const auto keep = [&](std::string_view object) { objects.push_back(object); };
    cut = cut_json_elements(text, cut.place, keep, {"jobs", false});
    return Frame{at_end || cut.too_deep_at != text.npos ? text.size() : cut.length};
  };
  RecordSource source(lines.input(), {.frame = frame, .longest_bytes = kLongestJobBytes});
  JsonMembers job;
  JsonMembers resource;
  std::uint64_t line = 1;
  while (const std::optional<Chunk> chunk = source.next()) {
    const char* counted = chunk->text.data();
    const auto line_at = [&](const char* place) {
      return line += std::count(std::exchange(counted, place), place, '\n');
    };
    if (cut.too_deep_at != std::string_view::npos) {
      collector.fail(line_at(&chunk->text[cut.too_deep_at]),
                     fmt::format("the JSON is nested deeper than the limit of {}", kDeepestJson));
    }
    for (const std::string_view object : std::exchange(objects, {})) {
      line_at(object.data());
      const bool is_valid = job.read(to_utf8(object)) == JsonFault::kNone;
      const std::string cause =
          is_valid ? add_job(job, resource, line, collector) : "the job is not valid JSON";
      if (!cause.empty()) collector.reject(line, cause);
    }
    line_at(chunk->text.data() + chunk->text.size());
  }
  if (source.was_unterminated() || cut.place != JsonPlace::kOutside) {
    collector.fail(line, "the JSON ends too early; the file may be truncated");
  }
}

}  // namespace

const JobFormat kJsonJobs{opens_json, read_job_json, false};

}  // namespace rasmine::io
