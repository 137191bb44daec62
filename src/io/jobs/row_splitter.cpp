#include "io/jobs/row_splitter.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/jobs/job_values.hpp"
#include "kernels/base/text.hpp"
#include "kernels/records/fixed_widths.hpp"

namespace rasmine::io {

bool RowSplitter::read_ruler(std::string_view header_line, std::string_view line) {
  if (line.find_first_not_of("-=+|: \t") != line.npos) return false;
  if (header_.delimiter == " ") ends_ = column_ends_of_ruler(line);
  if (header_.delimiter != " " || ends_.empty()) return true;
  std::vector<Cell> names;
  split_by_widths(header_line, ends_, names);
  header_ = JobHeader(" ", names);
  return true;
}

RowStart RowSplitter::could_begin_row(std::string_view line) {
  const bool has_open_quote = !split_job_cells(line, header_.delimiter, cells_);
  if (has_open_quote) return RowStart::kOpenQuote;
  const bool too_short =
      has_fixed_widths() ? line.size() < ends_.back() : cells_.size() < header_.columns.size();
  const bool may_go_on = too_short || (header_.script_column && header_.is_sacct());
  return may_go_on && !cells_.empty() && header_.could_hold(0, cells_[0].written) ? RowStart::kShort
                                                                                  : RowStart::kNone;
}

bool RowSplitter::has_job_number(std::string_view line) {
  split_job_cells(line, header_.delimiter, cells_);
  const std::size_t column = header_.column_of_role[kIdRole].value_or(0);
  if (cells_.size() <= std::max<std::size_t>(column, 1)) return false;
  const std::string_view id = cells_[column].text();
  return !id.empty() && absl::ascii_isdigit(id[0]) && id.find(' ') == id.npos;
}

bool RowSplitter::is_head_of_row(std::string_view line) {
  constexpr std::size_t kTellingCells = 16;
  if (header_.delimiter == " " || !has_job_number(line)) return false;
  // The last cell may be cut.
  const std::size_t whole = std::min(cells_.size() - 1, header_.columns.size());
  const auto gives = [&](ColumnRole role) {
    const std::size_t column = header_.column_of_role[role].value_or(whole);
    return column < whole && !means_unknown(cells_[column].text());
  };
  if (!gives(kSubmitRole) && !gives(kStartRole) && !gives(kEndRole)) return false;
  if (!gives(kStateRole) && whole < kTellingCells) return false;
  for (std::size_t column = 0; column < whole; ++column) {
    if (!header_.could_hold(column, cells_[column].written)) return false;
  }
  return true;
}

RowFit RowSplitter::split(std::string_view text, JobRow& row, const KnownValues* known) {
  // Widths count bytes, so they hold again once a file saved as Latin-1 is back in UTF-8.
  const bool keeps_widths =
      has_fixed_widths() && (cut_by_widths(text) || cut_by_widths(as_utf8_ = to_utf8(text)));
  const RowFit fit = keeps_widths ? RowFit::kOneWay : cut_at_delimiters(text, known);
  if (fit == RowFit::kNone) return fit;
  for (std::size_t role = 0; role < kNoRole; ++role) {
    const std::optional<std::size_t> column = header_.column_of_role[role];
    row[role] = column ? header_.as_cell(values_[*column]).unquoted(unquoted_[role]) : "";
  }
  return fit;
}

std::string RowSplitter::why_unfit(std::string_view text) {
  const bool has_open_quote = !split_job_cells(text, header_.delimiter, cells_);
  if (has_open_quote && !header_.is_sacct()) return "a quote is opened and never closed";
  return fmt::format("its {} fields do not fit the {} columns",
                     header_.is_sacct() ? std::ranges::count(text, '|') + 1 : std::ssize(cells_),
                     header_.columns.size());
}

bool RowSplitter::cut_by_widths(std::string_view text) {
  if (!split_by_widths(text, ends_, cells_)) return false;
  values_.resize(cells_.size());
  std::ranges::transform(cells_, values_.begin(), &Cell::written);
  // A row may stop short of its last columns, but not before its submit time.
  const std::optional<std::size_t> submit = header_.column_of_role[kSubmitRole];
  return !submit || !values_[*submit].empty();
}

// The first line of "cat a | sort\n..." can have just as many cells as a row.
bool RowSplitter::is_script_cut_at_pipe() const {
  if (header_.has_end_mark && !cells_.back().text().empty()) return true;
  const std::size_t script = header_.script_column.value_or(0);
  return header_.is_sacct() && script > 0 && script + 1 < cells_.size() &&
         !cells_[script].written.starts_with(' ') && cells_[script].written.ends_with(' ') &&
         cells_[script + 1].written.starts_with(' ');
}

RowFit RowSplitter::cut_at_delimiters(std::string_view text, const KnownValues* known) {
  const std::size_t columns = header_.columns.size();
  const bool has_open_quote = !split_job_cells(text, header_.delimiter, cells_);
  if ((has_open_quote && !header_.is_sacct()) || cells_.size() < columns) return RowFit::kNone;

  // Spare empty cells at the end are a spreadsheet's padding, unless they can be the row's own.
  const auto ends_in_spare = [&] {
    return cells_.size() > columns && cells_.back().written.empty();
  };
  const bool may_be_own = header_.is_sacct() || header_.columns.back().role == kNoRole;
  if (may_be_own && ends_in_spare()) {
    const RowFit fit = join_spare_cells(header_, cells_, known, values_);
    if (fit != RowFit::kNone) return fit;
  }
  while (ends_in_spare()) cells_.pop_back();

  const bool is_regular = cells_.size() == columns && text.find('\n') == text.npos;
  if (!is_regular) return join_spare_cells(header_, cells_, known, values_);
  if (is_script_cut_at_pipe()) return RowFit::kNone;
  values_.resize(columns);
  std::ranges::transform(cells_, values_.begin(), &Cell::written);
  return RowFit::kOneWay;
}

}  // namespace rasmine::io
