#include <algorithm>
#include <cmath>

#include "io/jobs/job_formats.hpp"
#include "kernels/base/text.hpp"

// The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a job, with -1 for
// "unknown", under comments that begin with ';'.
namespace rasmine::io {
namespace {

using jobs::kUnknown;

enum SwfField : std::uint8_t {
  kNumber = 0,
  kSubmit = 1,
  kWait = 2,
  kRunTime = 3,
  kAllocatedProcessors = 4,
  kRequestedProcessors = 7,
  kRequestedTime = 8,
  kStatus = 10,
  kUser = 11,
  kExecutable = 13,
  kQueue = 14,
  kPartition = 15,
  kSwfFields = 18
};

using Numbers = std::array<std::int64_t, kSwfFields>;

std::optional<std::int64_t> parse_number(std::string_view word) {
  const std::optional<double> value = parse_decimal(word);
  if (!value || std::abs(*value) >= 1e11) return std::nullopt;
  return *value < 0 ? kUnknown : std::llround(*value);
}

std::optional<Numbers> parse_numbers(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  if (words.size() != kSwfFields) return std::nullopt;
  Numbers numbers{};
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::optional<std::int64_t> number = parse_number(words[i]);
    if (!number) return std::nullopt;
    numbers[i] = *number;
  }
  return numbers;
}

struct SwfHeader {
  std::int64_t start_seconds = kUnknown;
  std::int64_t nodes = kUnknown;
  std::int64_t processors = kUnknown;

  void read(std::string_view comment) {
    const std::vector<std::string_view> words = words_of(comment.substr(1));
    const std::int64_t value =
        words.size() < 2 ? kUnknown : parse_number(words[1]).value_or(kUnknown);
    if (value == kUnknown) return;
    if (words[0] == "UnixStartTime:") start_seconds = value;
    if (words[0] == "MaxNodes:") nodes = value;
    if (words[0] == "MaxProcs:") processors = value;
  }

  std::int64_t nodes_for(std::int64_t cpus) const {
    if (cpus == kUnknown || nodes <= 0 || processors < nodes) return kUnknown;
    return (cpus + processors / nodes - 1) / (processors / nodes);
  }
};

std::string text_of(std::int64_t number) {
  return number == kUnknown ? "" : std::to_string(number);
}

jobs::Job job_of(const Numbers& numbers, const SwfHeader& header) {
  const auto either = [&](SwfField first, SwfField second) {
    return numbers[numbers[first] != kUnknown ? first : second];
  };
  const auto duration = [](std::int64_t seconds) { return std::max<Micros>(seconds, 0) * kSecond; };
  const std::int64_t status = numbers[kStatus];
  jobs::Job job;
  job.id = text_of(numbers[kNumber]);
  job.user = text_of(numbers[kUser]);
  job.name = text_of(numbers[kExecutable]);
  job.name_is_identity = !job.name.empty();
  job.partition = text_of(either(kPartition, kQueue));
  job.state = status == 1   ? "COMPLETED"
              : status == 0 ? "FAILED"
              : status == 5 ? "CANCELLED"
                            : "UNKNOWN";
  job.submit = duration(header.start_seconds) + duration(numbers[kSubmit]);
  job.start = job.submit + duration(numbers[kWait]);
  if (numbers[kRunTime] != kUnknown || status == 5)
    job.end = job.start + duration(numbers[kRunTime]);
  job.cpus = either(kRequestedProcessors, kAllocatedProcessors);
  job.nodes = header.nodes_for(job.cpus);
  if (numbers[kRequestedTime] != kUnknown)
    job.time_limit_minutes = (numbers[kRequestedTime] + 59) / 60;
  return job;
}

bool is_swf_line(std::string_view line) {
  return parse_numbers(line).has_value();
}

void read_swf(LineReader& lines, JobCollector& collector) {
  SwfHeader header;
  bool lacks_waits = false;
  std::int64_t last_submit = 0;
  std::uint64_t undated = 0;
  while (const std::optional<std::string_view> text = lines.next()) {
    const std::string_view line = trim(*text);
    if (line.starts_with(';')) header.read(line);
    if (line.empty() || line.starts_with(';') || line.starts_with('#')) continue;
    std::optional<Numbers> numbers = parse_numbers(line);
    if (!numbers) {
      collector.reject(lines.line_number(), "the line is not 18 numbers");
    } else if ((*numbers)[kNumber] == kUnknown) {
      collector.reject(lines.line_number(), "the job has no number");
    } else if ((*numbers)[kStatus] >= 2 && (*numbers)[kStatus] <= 4) {
      // A part of a job that was swapped out, which has a line of its own too.
      collector.count_step();
    } else {
      lacks_waits = lacks_waits || (*numbers)[kWait] == kUnknown;
      // The format lists jobs in the order of their submission.
      if ((*numbers)[kSubmit] == kUnknown) {
        ++undated;
        (*numbers)[kSubmit] = last_submit;
      }
      last_submit = (*numbers)[kSubmit];
      collector.add(job_of(*numbers, header));
    }
  }
  collector.notice("SWF has no work directories, so the features that need them are off");
  if (undated > 0) {
    collector.notice(format_count(undated) +
                     " jobs have no submit time and take that of the job before");
  }
  if (lacks_waits)
    collector.notice("jobs with no wait time seem to end early, which flatters 'history'");
  if (header.start_seconds == kUnknown)
    collector.notice("no UnixStartTime, so times count from 1970");
}

}  // namespace

const JobFormat kSwfJobs{is_swf_line, read_swf, false};

}  // namespace rasmine::io
