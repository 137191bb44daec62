#pragma once

#include <absl/functional/function_ref.h>

#include <string_view>

#include "io/jobs/job_collector.hpp"
#include "io/text/record_source.hpp"
#include "kernels/records/json_members.hpp"

// The readers behind read_job_file and read_job_range.
namespace rasmine::io {

struct JobFormat {
  // Whether a line shows the file to be of this format.
  bool (*is_evident)(std::string_view line);
  // Reads the collector's range, or else the whole file.
  void (*read)(LineReader& lines, JobCollector& collector);
  bool is_divisible = true;
};

extern const JobFormat kJsonJobs, kJobcompJobs, kPbsJobs, kLsfJobs, kGridEngineJobs, kSwfJobs,
    kTableJobs;

// Accounting that a scheduler appends to, a record at a time. A record begins a line and tells of
// its job by itself, so such a file can be divided at any record.
struct RecordSyntax {
  bool (*begins_record)(std::string_view line);
  // False if it goes on in the next line. Null where no record does.
  bool (*is_whole)(std::string_view record);
  // The cause for a line that belongs to no record.
  const char* stray_line;
};

// `add` gets a record and its line, and gives the cause if the record cannot be read.
void read_records(
    LineReader& lines, JobCollector& collector, const RecordSyntax& syntax,
    absl::FunctionRef<std::string(std::string_view, std::uint64_t, JobCollector&)> add);

// Selects the lines of a range, each edge of which moves on to the start of a row. `find_row` reads
// on to one, and gives its position or RecordSource::kEnd. The lines before `after_head` belong to
// the file's first range.
void select_rows(LineReader& lines, JobFileRange range, std::uint64_t after_head,
                 absl::FunctionRef<std::uint64_t()> find_row);
// Throws MustBeReadWhole once the search for a row has gone through several MB.
void limit_search(const LineReader& lines);

// A number is rounded to a whole one. Empty for null, and for what is not set.
std::string job_value_text(const JsonMembers& job, const JsonMember* value);
// From version 9 on, Grid Engine writes each record as JSON. Gives the cause if it cannot be read.
std::string add_grid_engine_object(const JsonMembers& object, std::uint64_t line,
                                   JobCollector& collector);

}  // namespace rasmine::io
