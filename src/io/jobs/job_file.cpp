#include "io/jobs/job_file.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/jobs/job_formats.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::io {
namespace {

const JobFormat& format_of(TextInput& input) {
  constexpr int kLinesToTry = 20;
  std::string_view head = input.peek(256 << 10);
  const bool is_swf_preamble = head.starts_with("; ");
  int tried = 0;
  while (tried < kLinesToTry && !head.empty()) {
    const std::string_view line = trim(take_until(head, "\r\n"));
    for (const JobFormat* format : {&kJsonJobs, &kJobcompJobs, &kPbsJobs, &kLsfJobs,
                                    &kGridEngineJobs, &kSwfJobs, &kTableJobs}) {
      if (format->is_evident(line)) return *format;
    }
    if (!line.empty() && !line.starts_with(';')) ++tried;
  }
  return is_swf_preamble && head.empty() && tried == 0 ? kSwfJobs : kTableJobs;
}

JobFileSummary read_jobs(const std::string& path, std::optional<JobFileRange> range,
                         const JobReadOptions& options, const JobSink& sink) {
  TextInput input(path);
  const JobFormat& format = format_of(input);
  if (range && !(input.plain_offset() && format.is_divisible)) throw MustBeReadWhole();
  JobCollector collector(input.name(), options, sink, range);
  LineReader lines(input);
  format.read(lines, collector);
  collector.release_held();
  JobFileSummary summary = collector.summary();
  summary.stamps = collector.times().stamps();
  if (range) summary.lines = lines.line_number();
  return summary;
}

// Files that were joined with cat may each bring a byte order mark.
std::string_view bare_line(std::string_view line) {
  line = trim_front(line);
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return line;
}

constexpr std::size_t kRejectionsShown = 5;

void add_once(std::vector<std::string>& notices, std::string notice) {
  if (std::ranges::count(notices, notice) == 0) notices.push_back(std::move(notice));
}

}  // namespace

JobFileSummary read_job_file(const std::string& path, const JobReadOptions& options,
                             const JobSink& sink) {
  JobFileSummary summary = read_jobs(path, std::nullopt, options, sink);
  summary.conclude(options);
  return summary;
}

bool is_divisible_job_file(const std::string& path) {
  TextInput input(path);
  return input.plain_offset() && format_of(input).is_divisible;
}

std::optional<JobFileSummary> read_job_range(const std::string& path, JobFileRange range,
                                             const JobReadOptions& options, const JobSink& sink) {
  try {
    JobFileSummary summary = read_jobs(path, range, options, sink);
    // Only a reader of the whole file can tell when to give up on one that begins with no job.
    if (range.begin == 0 && summary.rows == 0) return std::nullopt;
    return summary;
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const MustBeReadWhole&) {
    return std::nullopt;
  }
}

void select_rows(LineReader& lines, JobFileRange range, std::uint64_t after_head,
                 absl::FunctionRef<std::uint64_t()> find_row) {
  const auto first_row_from = [&](std::uint64_t position) {
    lines.select(std::max(position, after_head), RecordSource::kEnd);
    return find_row();
  };
  const std::uint64_t begin = range.begin == 0 ? 0 : first_row_from(range.begin);
  const std::uint64_t end = first_row_from(range.end);
  if (end < begin) throw MustBeReadWhole();
  lines.select(begin, end);
}

void limit_search(const LineReader& lines) {
  if (lines.bytes_read() > 4 * kLongestLineBytes) throw MustBeReadWhole();
}

void read_records(
    LineReader& lines, JobCollector& collector, const RecordSyntax& syntax,
    absl::FunctionRef<std::string(std::string_view, std::uint64_t, JobCollector&)> add) {
  const auto find_record = [&] {
    for (;; limit_search(lines)) {
      const std::uint64_t position = lines.position();
      const std::optional<std::string_view> line = lines.next();
      if (!line || lines.is_unterminated()) return RecordSource::kEnd;
      if (syntax.begins_record(bare_line(*line))) return position;
    }
  };
  if (collector.range()) select_rows(lines, *collector.range(), 0, find_record);
  const DateOrder order = collector.times().date_order();
  collector.expect(ColumnRoles().set());
  std::string record;
  std::uint64_t first_line = 0;
  const auto close_record = [&] {
    const std::string cause = record.empty() ? "" : add(record, first_line, collector);
    if (!cause.empty()) collector.reject(first_line, cause);
    record.clear();
  };
  while (const std::optional<std::string_view> line = lines.next()) {
    if (lines.is_unterminated() && collector.options().last_line_waits) {
      collector.notice("the last line has no newline yet, and waits for the next --append");
      record.clear();
      break;
    }
    const std::string_view text = bare_line(*line);
    if (syntax.begins_record(text)) {
      close_record();
      record = text;
      first_line = lines.line_number();
    } else if (!record.empty() && lines.line_number() < first_line + kMostLinesInJob) {
      record.append("\n").append(*line);
    } else if (!text.empty() && !text.starts_with('#') && first_line != 0) {
      collector.reject(lines.line_number(), syntax.stray_line);
    }
    if (syntax.is_whole == nullptr || syntax.is_whole(record)) close_record();
  }
  close_record();
  if (collector.range() && collector.times().date_order() != order) throw MustBeReadWhole();
}

void JobFileSummary::reject(std::uint64_t line, std::string_view cause) {
  if (rejected++ < kRejectionsShown) rejections.push_back({line, std::string(cause)});
}

void JobFileSummary::notice(std::string_view text) {
  add_once(notices, fmt::format("{}: {}", file, text));
}

void JobFileSummary::append(const JobFileSummary& next) {
  for (const auto& [line, cause] : next.rejections) {
    if (rejections.size() < kRejectionsShown) rejections.push_back({lines + line, cause});
  }
  for (const std::string& text : next.notices) add_once(notices, text);
  if (joined_line == 0 && next.joined_line != 0) joined_line = lines + next.joined_line;
  rows += next.rows;
  steps += next.steps;
  rejected += next.rejected;
  lines += next.lines;
  stamps.merge(next.stamps);
  simulated = simulated || next.simulated;
}

void JobFileSummary::conclude(const JobReadOptions& options) {
  const auto all = static_cast<double>(rows + rejected);
  // A stray line or two does not spoil a short file.
  const bool stray = rejected <= 2 && rejected <= rows && options.max_rejected > 0;
  if (static_cast<double>(rejected) > options.max_rejected * all && !stray) refuse_rejections();
  if (rows == 0 && steps > 0) {
    notice("every row is a job step, with an id such as 12.0 or 12.batch");
  }
  if (joined_line != 0) {
    notice(fmt::format("line {} was read as the rest of the last column of the line before",
                       joined_line));
  }
}

void JobFileSummary::refuse_rejections() const {
  throw InputError(fmt::format(
      "{} of {} rows of {} cannot be read, which is past --max-rejected; the first:\n  {}",
      format_count(rejected), format_count(rejected + rows), file,
      absl::StrJoin(described_rejections(), "\n  ")));
}

std::vector<std::string> JobFileSummary::described_rejections() const {
  std::vector<std::string> described;
  described.reserve(rejections.size());
  for (const auto& [line, cause] : rejections) {
    described.push_back(fmt::format("{}:{}: {}", file, line, cause));
  }
  return described;
}

}  // namespace rasmine::io
