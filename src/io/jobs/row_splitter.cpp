#include "io/jobs/row_splitter.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/jobs/job_values.hpp"
#include "kernels/base/hash.hpp"
#include "kernels/base/text.hpp"
#include "kernels/records/delimited_record.hpp"

namespace rasmine::io {
namespace {

// The penalties of a way to read a row.
constexpr std::uint64_t kNewName = 1;
constexpr std::uint64_t kDelimiterInText = 2;
constexpr std::uint64_t kNewValue = 4;
constexpr std::uint64_t kOddValue = 1 << 20;
constexpr std::uint64_t kImpossible = UINT64_MAX;

constexpr std::size_t kFewSpareCells = 8;
constexpr std::size_t kMostKnownValues = 1 << 20;
constexpr std::array kRecurringRoles{kUserRole,    kUidRole,     kPartitionRole, kStateRole,
                                     kClusterRole, kAccountRole, kNameRole};

bool has_any_of(std::string_view value, std::string_view bytes) {
  return value.find_first_of(bytes) != value.npos;
}

// Such a value does not spoil a row, but is a sign that the row is shifted.
bool is_odd_value(ColumnRole role, std::string_view value) {
  switch (role) {
    case kUserRole:
      return value.empty() || has_any_of(value, " =/:");
    case kPartitionRole:
    case kAccountRole:
    case kClusterRole:
      return has_any_of(value, " =/:");
    case kNodeListRole:
      return has_any_of(value, "=/:");
    case kExitCodeRole:
      return !value.empty() && !absl::ascii_isdigit(value.back());
    case kAllocatedRole:
    case kRequestedRole:
      return !value.empty() && std::ranges::count(value, '=') != std::ranges::count(value, ',') + 1;
    default:
      return false;
  }
}

// Whether each stretch of columns between free texts fits somewhere after the one before. Most
// joins of broken rows fail this, which costs far less than the search.
bool has_room_for_fixed_columns(const JobHeader& header, std::span<const Cell> cells) {
  const std::size_t spare = cells.size() - header.columns.size();
  // Empty and unknown values would fit almost anywhere, but a job has a submit time.
  const auto fits = [&](std::size_t column, const Cell& cell) {
    return header.could_hold(column, cell.written) &&
           !(header.role_in_use(column) == kSubmitRole && means_unknown(cell.text()));
  };
  for (std::size_t column = 0, stretch = 0, taken = 0; column < header.columns.size();) {
    if (header.columns[column].is_free_text) {
      stretch = ++column;
    } else if (fits(column, cells[column + taken])) {
      ++column;
    } else {
      if (stretch == 0 || ++taken > spare) return false;
      column = stretch;
    }
  }
  return true;
}

// A way to fill the columns from one on, given the spare cells that those before it took.
struct CellAssignment {
  std::uint64_t penalty = kImpossible;
  // Of the values that have a role.
  std::uint64_t signature = 0;
  // The spare cells taken once that column has its own.
  std::uint16_t taken = 0;
  bool is_tied = false;
  bool is_searched = false;
};

struct SpareCellSearch {
  const CellAssignment& best(std::size_t column, std::size_t taken) {
    CellAssignment& found = assignments[column * (spare + 1) + taken];
    if (std::exchange(found.is_searched, true)) return found;
    if (column == header.columns.size()) {
      if (taken == spare) found.penalty = 0;
      return found;
    }
    const bool can_grow =
        header.columns[column].is_free_text && !is_in_quotes(cells[column + taken].written);
    const std::size_t end = can_grow ? end_of_totals(column, taken) : taken + 1;
    for (std::size_t total = taken; total < end; ++total) {
      const std::string_view value = value_of(column, taken, total);
      if (!can_grow && !header.could_hold(column, value)) break;
      const CellAssignment& rest = best(column + 1, total);
      if (rest.penalty == kImpossible || (can_grow && !header.could_hold(column, value))) continue;
      const ColumnRole role = header.role_in_use(column);
      const std::uint64_t penalty = rest.penalty + penalty_of(column, value, total > taken);
      const std::uint64_t signature =
          role == kNoRole ? rest.signature : stable_hash(value, rest.signature);
      if (penalty < found.penalty) {
        found = {penalty, signature, static_cast<std::uint16_t>(total), rest.is_tied, true};
      } else if (penalty == found.penalty) {
        found.is_tied = found.is_tied || rest.is_tied || signature != found.signature;
      }
    }
    return found;
  }

  // Totals from here on leave the later columns no reading.
  std::size_t end_of_totals(std::size_t column, std::size_t taken) {
    std::size_t& end = total_ends[column];
    while (end > taken && best(column + 1, end - 1).penalty == kImpossible) --end;
    return end;
  }

  std::string_view value_of(std::size_t column, std::size_t taken, std::size_t total) const {
    const std::string_view last = cells[column + total].written;
    return {cells[column + taken].written.data(), last.data() + last.size()};
  }

  std::uint64_t penalty_of(std::size_t column, std::string_view value, bool has_grown) const {
    const JobColumn& kind = header.columns[column];
    value = header.as_cell(value).text();
    const bool is_broken_list =
        has_grown && kind.is_list &&
        (value.starts_with(header.delimiter) || value.ends_with(header.delimiter));
    const std::uint64_t odd = is_broken_list || is_odd_value(kind.role, value) ? kOddValue : 0;
    if (known == nullptr) return odd;
    return odd + (has_grown && !kind.is_list ? kDelimiterInText : 0) +
           known->penalty_of(header.role_in_use(column), value);
  }

  const JobHeader& header;
  std::span<const Cell> cells;
  const KnownValues* known;
  std::size_t spare = cells.size() - header.columns.size();
  std::vector<CellAssignment> assignments =
      std::vector<CellAssignment>((header.columns.size() + 1) * (spare + 1));
  std::vector<std::size_t> total_ends = std::vector<std::size_t>(header.columns.size(), spare + 1);
};

// sacct quotes nothing, so a name, directory or comment that holds the delimiter gives its row more
// cells than there are columns. This joins the spare cells to free-text columns so that every
// column holds a value of its kind. Ways that differ only in columns with no role count as one.
RowFit join_spare_cells(const JobHeader& header, std::span<const Cell> cells,
                        const KnownValues* known, std::vector<std::string_view>& values) {
  values.resize(header.columns.size());
  if (cells.size() > values.size() + kMostSpareCells) return RowFit::kNone;
  const bool is_wide = cells.size() > values.size() + kFewSpareCells;
  if (is_wide && !has_room_for_fixed_columns(header, cells)) return RowFit::kNone;
  SpareCellSearch search{header, cells, known};
  const CellAssignment& whole = search.best(0, 0);
  if (whole.penalty == kImpossible) return RowFit::kNone;
  for (std::size_t column = 0, taken = 0; column < values.size(); ++column) {
    const std::size_t total = search.best(column, taken).taken;
    values[column] = search.value_of(column, taken, total);
    taken = total;
  }
  return whole.is_tied ? RowFit::kSeveralWays : RowFit::kOneWay;
}

}  // namespace

void KnownValues::learn(const JobRow& row) {
  for (const ColumnRole role : kRecurringRoles) {
    const bool has_room = hashes_.size() < (role == kNameRole ? 1 : 2) * kMostKnownValues;
    if (has_room) hashes_.insert(stable_hash(row[role], role));
  }
}

std::uint64_t KnownValues::penalty_of(ColumnRole role, std::string_view value) const {
  const auto knows = [&](std::string_view text) {
    return hashes_.contains(stable_hash(text, role));
  };
  if (std::ranges::count(kRecurringRoles, role) == 0 || knows(value)) return 0;
  if (role == kNameRole) return kNewName;
  // A job may wait in several partitions.
  while (role == kPartitionRole && knows(take_until(value, ","))) {
    if (value.empty()) return 0;
  }
  return kNewValue;
}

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
