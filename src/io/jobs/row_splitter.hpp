#pragma once

#include <absl/container/flat_hash_set.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/jobs/job_columns.hpp"

namespace rasmine::io {

inline constexpr std::size_t kMostSpareCells = 256;

// The users, partitions, names and the like in a file's rows that read one way only.
class KnownValues {
 public:
  void learn(const JobRow& row);
  // What a way to read a row costs if it has this value in this role.
  std::uint64_t penalty_of(ColumnRole role, std::string_view value) const;

 private:
  absl::flat_hash_set<std::uint64_t> hashes_;
};

enum class RowFit : std::uint8_t { kNone, kOneWay, kSeveralWays };

enum class RowStart : std::uint8_t { kNone, kShort, kOpenQuote };

// Cuts the text of a table's row into its columns: by their widths, where a ruler gave them and the
// row keeps to them, and otherwise at the delimiters.
class RowSplitter {
 public:
  explicit RowSplitter(JobHeader header) : header_(std::move(header)) {}

  const JobHeader& header() const { return header_; }

  // Takes the columns' widths from the line of dashes under a header. False for any other line.
  bool read_ruler(std::string_view header_line, std::string_view line);
  bool has_fixed_widths() const { return !ends_.empty(); }

  // Whether a row that goes on in the next line could begin like this.
  RowStart could_begin_row(std::string_view line);
  // Whether the line has a job's number where a row has it.
  bool has_job_number(std::string_view line);
  // Whether its id, a time, and its state or many cells are in place, so that it ends no earlier
  // row.
  bool is_head_of_row(std::string_view line);

  // The row points into `text` and this object. With `known`, only the likeliest ways to
  // read it count.
  RowFit split(std::string_view text, JobRow& row, const KnownValues* known = nullptr);
  // Of the row that was split last.
  Cell last_value() const { return header_.as_cell(values_.back()); }
  std::string why_unfit(std::string_view text);

 private:
  // These fill values_.
  bool cut_by_widths(std::string_view text);
  RowFit cut_at_delimiters(std::string_view text, const KnownValues* known);
  bool is_script_cut_at_pipe() const;

  JobHeader header_;
  // Of the columns, if their widths are fixed.
  std::vector<std::size_t> ends_;
  // One between each two delimiters.
  std::vector<Cell> cells_;
  // One for each column.
  std::vector<std::string_view> values_;
  std::array<std::string, kNoRole> unquoted_;
  std::string as_utf8_;
};

}  // namespace rasmine::io
