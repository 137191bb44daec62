#include "io/jobs/submission.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "io/jobs/job_resources.hpp"
#include "io/jobs/job_values.hpp"
#include "io/text/record_source.hpp"

namespace rasmine::io {
namespace {

// For --mem=0, which asks for all that a node has.
constexpr std::int64_t kAllMemoryMib = 1 << 30;

using PartitionSettings = std::map<std::string, std::string>;

// The default one if `name` is empty. No settings if there is none.
PartitionSettings find_partition(const std::string& path, std::string_view name) {
  TextInput input(path);
  LineReader lines(input);
  PartitionSettings found, current;
  const auto close = [&] {
    if (name.empty() ? equals_lower(current["Default"], "yes") : current["PartitionName"] == name) {
      found = current;
    }
    current.clear();
  };
  while (const std::optional<std::string_view> line = lines.next()) {
    for (const std::string_view word : words_of(*line)) {
      const std::size_t sign = word.find('=');
      if (word.starts_with("PartitionName=")) {
        close();
      } else if (current.empty()) {
        lines.fail("this is not the output of 'scontrol show partition'");
      }
      if (sign != word.npos) current[std::string(word.substr(0, sign))] = word.substr(sign + 1);
    }
  }
  close();
  return found;
}

void apply_partition(PartitionSettings partition, Submission& submission) {
  jobs::Job& job = submission.job;
  const auto count = [&](const char* key) {
    return parse_job_count(partition[key]).value_or(jobs::kUnknown);
  };
  const auto limit = [&](const char* key) {
    return parse_time_limit(partition[key]).value_or(jobs::kUnknown);
  };
  job.partition = partition["PartitionName"];
  if (!std::exchange(submission.has_time_limit, true)) {
    job.time_limit_minutes =
        limit(means_unknown(partition["DefaultTime"]) ? "MaxTime" : "DefaultTime");
  }
  if (job.nodes == jobs::kUnknown) {
    const std::int64_t per_node =
        count("TotalCPUs") / std::max<std::int64_t>(count("TotalNodes"), 1);
    job.nodes = std::max(count("MinNodes"), per_node > 0 ? (job.cpus - 1) / per_node + 1 : 1);
    job.cpus = std::max(job.cpus, job.nodes);
  }
  if (!submission.has_memory) {
    job.memory_asked_mib = count("DefMemPerNode");
    submission.memory_per_cpu_mib = count("DefMemPerCPU");
  }
}

}  // namespace

void fill_in_defaults(Submission& submission, const std::string& partitions_file) {
  jobs::Job& job = submission.job;
  if (!partitions_file.empty()) {
    // Of several, the accounting will name the one that it ran in. The first is a guess.
    const std::string name = job.partition.substr(0, job.partition.find(','));
    PartitionSettings partition = find_partition(partitions_file, name);
    if (!partition.empty()) apply_partition(std::move(partition), submission);
  }
  if (job.nodes == jobs::kUnknown) job.nodes = 1;
  if (submission.memory_per_cpu_mib > 0) {
    job.memory_asked_mib = memory_per_node(submission.memory_per_cpu_mib, job.cpus, job.nodes);
  } else if (submission.has_memory && job.memory_asked_mib == jobs::kUnknown) {
    job.memory_asked_mib = kAllMemoryMib;
  }
}

std::optional<std::uint64_t> count_array_tasks(std::string_view array) {
  std::uint64_t count = 0;
  // One range at a time, since sbatch takes them in any order.
  for (array = take_until(array, "%"); !array.empty();) {
    const std::string id = fmt::format("1_[{}]", take_until(array, ","));
    const std::optional<TaskList> tasks = waiting_tasks(id);
    if (!tasks || tasks->is_malformed || tasks->ranges.empty()) return std::nullopt;
    count += (tasks->ranges[0].last - tasks->ranges[0].first) / tasks->ranges[0].step + 1;
  }
  return count;
}

}  // namespace rasmine::io
