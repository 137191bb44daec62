#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/text/stamp_survey.hpp"
#include "kernels/base/fields.hpp"
#include "kernels/jobs/job.hpp"

namespace rasmine::io {

// Far above anything that Slurm writes.
inline constexpr std::size_t kMostLinesInJob = 64;

struct JobReadOptions {
  // Comma-separated names, for a table that has no header or an unknown one.
  std::string columns;
  // Of times that state no zone; empty for UTC.
  std::string timezone;
  // "dmy" or "mdy", for dates such as 03/04/2025; empty to go by the file.
  std::string date_order;
  // Jobs that are only to be predicted need no state and no end.
  bool needs_outcomes = true;
  // The scheduler may be in the middle of writing its last record.
  bool last_line_waits = false;
  // A file with a greater share of unreadable rows is refused.
  double max_rejected = 0.05;
};

struct RejectedJobRow {
  std::uint64_t line = 0;
  std::string cause;
  RASMINE_FIELDS(line, cause)
};

// Of a file, or of a range of it, whose lines are then counted from the range's first.
struct JobFileSummary {
  std::string file;
  std::uint64_t rows = 0;
  std::uint64_t steps = 0;
  std::uint64_t rejected = 0;
  // The first few.
  std::vector<RejectedJobRow> rejections;
  std::vector<std::string> notices;
  bool simulated = false;
  // The first line that was taken for the rest of a last column, or 0.
  std::uint64_t joined_line = 0;
  // Counted for a range only.
  std::uint64_t lines = 0;
  StampSurvey stamps{};

  void reject(std::uint64_t line, std::string_view cause);
  void notice(std::string_view text);
  // Takes in the range that follows.
  void append(const JobFileSummary& next);
  // Once the whole file is in. Throws InputError if too many rows were rejected.
  void conclude(const JobReadOptions& options);
  [[noreturn]] void refuse_rejections() const;
  // As "file:line: cause".
  std::vector<std::string> described_rejections() const;

  RASMINE_FIELDS(file, rows, steps, rejected, rejections, notices, simulated, joined_line, lines,
                 stamps)
};

// The Cluster column of a simulated trace.
inline constexpr std::string_view kSimulatedCluster = "rasmine-simulated";

// Also gets the fragments of kernels/jobs/attempts.hpp.
using JobSink = std::function<void(jobs::Job&&)>;

// Reads sacct's tables and JSON, jobcomp/filetxt, the accounting of PBS, LSF or Grid Engine, CSV or
// SWF, whichever the file holds. Each row's job comes once, repeats included. Throws InputError for
// a file that cannot be used.
JobFileSummary read_job_file(const std::string& path, const JobReadOptions& options,
                             const JobSink& sink);

// Whether the file is a table or a scheduler's records, and neither compressed nor UTF-16.
bool is_divisible_job_file(const std::string& path);

// The bytes [begin, end) of a file's text.
struct JobFileRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// Reads a range of a divisible file. A row may span lines, so each edge of the range moves on to
// the next line that is a whole row by itself, or begins a scheduler's record. Such a
// line starts a row whatever came before it, so ranges put end to end give just what read_job_file
// gives. Nothing if the file must be read whole after all: its header or its order of day and month
// is not that of its first row, a row's meaning depends on others, or it has a fault that stops the
// reading.
std::optional<JobFileSummary> read_job_range(const std::string& path, JobFileRange range,
                                             const JobReadOptions& options, const JobSink& sink);

}  // namespace rasmine::io
