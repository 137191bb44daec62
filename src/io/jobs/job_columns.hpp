#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/records/delimited_record.hpp"

namespace rasmine::io {

// What a column of a job file is for.
enum ColumnRole : std::uint8_t {
  kIdRole,
  kUserRole,
  kUidRole,
  kNameRole,
  kWorkdirRole,
  kPartitionRole,
  kStateRole,
  kSubmitRole,
  kStartRole,
  kEndRole,
  kElapsedRole,
  kNodesRole,
  kCpusRole,
  kTimeLimitRole,
  kClusterRole,
  kNodeListRole,
  kAccountRole,
  kExitCodeRole,
  // Of PBS and Grid Engine, where it decides the state; the next is Grid Engine's alone.
  kExitStatusRole,
  kFailedRole,
  kSignalRole,
  kGpusRole,
  kAllocatedRole,
  kGenericResourcesRole,
  kRequestedRole,
  kMemoryAskedRole,
  kMemoryUsedRole,
  // A time limit whose bare numbers are seconds, where Slurm's are minutes.
  kLimitSecondsRole,
  kNoRole
};

using ColumnRoles = std::bitset<kNoRole>;
// A job's text by role; empty where the file has none.
using JobRow = std::array<std::string_view, kNoRole>;

struct JobColumn {
  ColumnRole role = kNoRole;
  // Of several columns with one role, the lowest is used.
  std::size_t rank = 0;
  // sacct writes it unquoted, delimiters and line breaks included.
  bool is_free_text = false;
  // The delimiter belongs to its syntax, as '|' does to Constraints.
  bool is_list = false;
};

struct JobHeader {
  // Case, spaces and punctuation in the names do not count.
  JobHeader(std::string_view separator, std::span<const Cell> names);

  ColumnRoles roles() const;
  // kNoRole for a column that yields to another of its role.
  ColumnRole role_in_use(std::size_t column) const;
  // Whether two free-text columns have no time between them, so that a row may read in two ways.
  bool is_loose() const;
  // sacct quotes nothing, so a quote that is left open is part of a name.
  bool is_sacct() const { return delimiter == "|"; }
  // A column's value, which may have been joined from several cells.
  Cell as_cell(std::string_view value) const;
  // Whether the value is of the column's kind, such as a time or a count.
  bool could_hold(std::size_t column, std::string_view value) const;

  // A space stands for any run of spaces and tabs, in a table that has no quoting.
  std::string delimiter;
  std::vector<JobColumn> columns;
  std::array<std::optional<std::size_t>, kNoRole> column_of_role;
  // SubmitLine, which may hold a whole script.
  std::optional<std::size_t> script_column;
  // sacct -p ends each row with the delimiter, which shows where a script ends.
  bool has_end_mark = false;
};

bool is_in_quotes(std::string_view value);

// The header that this line is, with the delimiter under which it names most known columns.
std::optional<JobHeader> find_header(std::string_view line);

// The header for a file whose columns the user has named, if this line could be its first row.
std::optional<JobHeader> header_from_names(std::string_view list, std::string_view line);

// As split_cells, for the delimiter of a JobHeader.
bool split_job_cells(std::string_view text, std::string_view delimiter, std::vector<Cell>& cells);

}  // namespace rasmine::io
