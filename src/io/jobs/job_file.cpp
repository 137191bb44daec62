#include "io/jobs/job_file.hpp"

#include <algorithm>

#include "io/jobs/job_formats.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

struct JobReader {
  void (*read)(TextInput&, JobCollector&) = nullptr;
  // Or else:
  const RecordFormat* records = nullptr;

  bool is_divisible() const { return records != nullptr || read == read_job_table; }
};

bool opens_json(std::string_view line) {
  return line.starts_with('{') || line == "[" ||
         (line.starts_with('[') && trim(line.substr(1)).find_first_of("{]") == 0);
}

JobReader choose_reader(TextInput& input) {
  constexpr int kLinesToTry = 20;
  std::string_view head = input.peek(256 << 10);
  const bool is_swf_preamble = head.starts_with("; ");
  int tried = 0;
  while (tried < kLinesToTry && !head.empty()) {
    const std::size_t end = std::min(head.find_first_of("\r\n"), head.size());
    const std::string_view line = trim(head.substr(0, end));
    head.remove_prefix(std::min(end + 1, head.size()));
    if (opens_json(line)) return {read_job_json};
    for (const auto* format : {&kJobcompRecords, &kPbsRecords, &kLsfRecords, &kGridEngineRecords}) {
      if (format->is_evident(line)) return {nullptr, format};
    }
    if (is_swf_line(line)) return {read_swf};
    if (find_header(line)) break;
    if (!line.empty() && !line.starts_with(';')) ++tried;
  }
  return {is_swf_preamble && head.empty() && tried == 0 ? read_swf : read_job_table};
}

}  // namespace

JobFileSummary read_job_file(const std::string& path, const JobReadOptions& options,
                             const JobSink& sink) {
  TextInput input(path);
  JobCollector collector(input.name(), options, sink);
  if (const JobReader reader = choose_reader(input); reader.records == nullptr) {
    reader.read(input, collector);
  } else {
    LineReader lines(input);
    read_records(*reader.records, lines, collector);
  }
  collector.finish();
  JobFileSummary summary = collector.summary();
  summary.stamps = collector.times().stamps();
  summary.conclude(options);
  return summary;
}

bool is_divisible_job_file(const std::string& path) {
  TextInput input(path);
  return input.plain_offset() && choose_reader(input).is_divisible();
}

std::optional<JobFileSummary> read_job_range(const std::string& path, JobFileRange range,
                                             const JobReadOptions& options, const JobSink& sink) {
  try {
    TextInput input(path);
    if (!input.plain_offset()) return std::nullopt;
    JobCollector collector(input.name(), options, sink);
    const RecordFormat* const records = choose_reader(input).records;
    RangeLines lines(input, range);
    records ? read_record_range(*records, lines, collector) : read_table_range(lines, collector);
    collector.finish();
    JobFileSummary summary = collector.summary();
    summary.stamps = collector.times().stamps();
    summary.lines = lines.line_number();
    // Only a reader of the whole file can tell when to give up on one that begins with no job.
    if (range.begin == 0 && summary.rows == 0) return std::nullopt;
    return summary;
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const MustBeReadWhole&) {
    return std::nullopt;
  }
}

}  // namespace rasmine::io
