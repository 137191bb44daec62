#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "io/jobs/job_formats.hpp"
#include "io/jobs/row_splitter.hpp"

namespace rasmine::io {
namespace {

struct NumberedLine {
  std::string text;
  std::uint64_t number = 0;
  std::uint64_t offset = 0;
};

constexpr std::uint64_t kMostLinesAboveHeader = 100;
constexpr std::size_t kMostWaitingBytes = 16 << 20;
// A script that was given to sbatch --wrap may be long.
constexpr std::size_t kMostHeldLines = 1024;
// For each line and kind of beginning. This keeps a file of broken rows about as fast as any other.
constexpr int kMostJoins = 4;

std::size_t count_delimiters(std::string_view text, std::string_view delimiter) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(delimiter, at)) != text.npos; at += delimiter.size()) {
    ++count;
  }
  return count;
}

bool is_blank_row(std::string_view line) {
  return line.find_first_not_of(" \t|,;\"") == line.npos;
}

// Lines of a table that are no row alone, but may be the first lines of one.
class HeldLines {
 public:
  explicit HeldLines(JobCollector& collector) : collector_(collector) {}

  bool empty() const { return lines_.empty(); }
  // `cause` is why it is no row. A line that can be no part of one is rejected at once.
  void hold(NumberedLine line, std::string cause, RowSplitter& splitter) {
    const RowStart start = splitter.could_begin_row(line.text);
    const std::size_t delimiters = count_delimiters(line.text, splitter.header().delimiter);
    bytes_ += line.text.size();
    lines_.push_back({std::move(line), std::move(cause), start, delimiters});
    while (!lines_.empty() && (lines_.front().start == RowStart::kNone ||
                               lines_.size() == kMostHeldLines || bytes_ > kLongestLineBytes)) {
      reject(1);
    }
  }

  // Whether `last` ends a row that one of the lines began, which `try_row` then has taken.
  bool try_to_end(const NumberedLine& last, const RowSplitter& splitter,
                  absl::FunctionRef<bool(NumberedLine&)> try_row) {
    const JobHeader& header = splitter.header();
    const bool counts_cells = header.delimiter != " ";
    const bool has_quote = last.text.find('"') != std::string::npos;
    std::size_t cells = count_delimiters(last.text, header.delimiter) + 1;
    // Any row that this could end would have been whole without it.
    if (counts_cells && cells == 1 && !has_quote) return false;
    int short_joins = counts_cells ? kMostJoins : 4 * kMostJoins;
    int quoted_joins = has_quote ? kMostJoins : 0;
    for (std::size_t first = lines_.size(); first-- > 0;) {
      const HeldLine& held = lines_[first];
      cells += held.delimiters;
      if (counts_cells && cells > header.columns.size() + kMostSpareCells) short_joins = 0;
      if (short_joins == 0 && quoted_joins == 0) break;
      if (held.start == RowStart::kNone || (counts_cells && cells < header.columns.size()))
        continue;
      int& joins = held.start == RowStart::kOpenQuote ? quoted_joins : short_joins;
      if (joins == 0) continue;
      --joins;
      NumberedLine row = joined(first, last);
      if (!try_row(row)) continue;
      reject(first);
      lines_.clear();
      bytes_ = 0;
      return true;
    }
    return false;
  }

  void reject_all() { reject(lines_.size()); }

 private:
  struct HeldLine {
    NumberedLine line;
    std::string cause;
    RowStart start;
    std::size_t delimiters;
  };

  NumberedLine joined(std::size_t first, const NumberedLine& last) const {
    NumberedLine row{"", lines_[first].line.number};
    for (std::size_t i = first; i < lines_.size(); ++i) {
      row.text.append(lines_[i].line.text).append("\n");
    }
    row.text += last.text;
    return row;
  }

  void reject(std::size_t count) {
    for (; count > 0; --count, lines_.pop_front()) {
      const HeldLine& held = lines_.front();
      bytes_ -= held.line.text.size();
      const bool is_remark = is_blank_row(held.line.text) || held.line.text.starts_with('#');
      if (!is_remark) collector_.reject(held.line.number, held.cause);
    }
  }

  JobCollector& collector_;
  std::deque<HeldLine> lines_;
  std::size_t bytes_ = 0;
};

// Passes a table's rows on to the collector. One that reads in several ways waits, so that the
// users, partitions and names in the file's other rows can tell which is meant.
class AmbiguousRows {
 public:
  explicit AmbiguousRows(JobCollector& collector) : collector_(collector) {}

  // Gives the cause if the row cannot be read. Throws MustBeReadWhole if it must wait in a range.
  std::string add(const NumberedLine& line, const JobRow& row, RowFit fit,
                  const RowSplitter& splitter) {
    if (fit == RowFit::kOneWay || (is_step_id(row[kIdRole]) && !could_be_task_id(row[kIdRole]))) {
      const std::uint64_t rows = collector_.summary().rows;
      std::string cause = collector_.add(row, line.number);
      if (collector_.summary().rows > rows && !collector_.range() && splitter.header().is_loose()) {
        known_.learn(row);
      }
      return cause;
    }
    if (collector_.range()) throw MustBeReadWhole();
    if (waiting_.empty()) splitter_ = splitter;
    waiting_.push_back(line);
    bytes_ += sizeof(line) + line.text.size();
    if (bytes_ >= kMostWaitingBytes) settle();
    return "";
  }

  // Adds or rejects those that wait. Call it before the columns change, and at the end.
  void settle() {
    for (const NumberedLine& line : std::exchange(waiting_, {})) {
      const std::string& delimiter = splitter_->header().delimiter;
      JobRow row;
      if (splitter_->split(line.text, row, &known_) != RowFit::kOneWay) {
        collector_.reject(
            line.number,
            fmt::format("a value holds '{}', and the row does not show which; leave "
                        "out columns such as Comment, or pass sacct another --delimiter",
                        delimiter));
      } else if (const std::string cause = collector_.add(row, line.number); !cause.empty()) {
        collector_.reject(line.number, cause);
      } else {
        collector_.notice(fmt::format(
            "a '{}' within a value let some rows be read in several ways, and the likeliest was "
            "taken; another --delimiter for sacct leaves no doubt",
            delimiter));
      }
    }
    bytes_ = 0;
  }

 private:
  JobCollector& collector_;
  KnownValues known_;
  std::vector<NumberedLine> waiting_;
  std::size_t bytes_ = 0;
  std::optional<RowSplitter> splitter_;
};

bool has_cut_text(const JobRow& row) {
  return row[kNameRole].ends_with('+') || row[kWorkdirRole].ends_with('+') ||
         row[kUserRole].ends_with('+');
}

class TableReader {
 public:
  TableReader(LineReader& lines, JobCollector& collector)
      : lines_(lines), collector_(collector), held_(collector), ambiguous_(collector) {}

  void read() {
    advance();
    if (!next_) return;
    read_first_header();
    read_rows();
  }

  // Reads as far as the first job, and gives the offset of the line after it.
  std::uint64_t read_head() {
    advance();
    if (next_) read_first_header();
    while (next_ && collector_.summary().rows == 0) {
      limit_search(lines_);
      take(advance());
    }
    if (!next_) throw MustBeReadWhole();
    return next_->offset;
  }

  // The offset of the next line that take() accepts, and that no row before could take for a scrap.
  std::uint64_t find_whole_row() {
    for (advance(); next_;) {
      limit_search(lines_);
      NumberedLine line = advance();
      const bool is_scrap = trim(line.text).find(splitter_->header().delimiter) == line.text.npos;
      const std::uint64_t steps = collector_.summary().steps;
      if (is_scrap || is_blank_row(line.text) || !try_row(line).empty()) continue;
      // A step must reach the rank that has its job.
      if (collector_.summary().steps == steps) return line.offset;
    }
    return RecordSource::kEnd;
  }

  void read_under_header_of(const TableReader& head) {
    if (collector_.range()->begin == 0) return read();
    splitter_ = head.splitter_;
    header_text_ = head.header_text_;
    collector_.expect(splitter_->header().roles());
    collector_.times().set_date_order(head.collector_.times().date_order());
    advance();
    read_rows();
  }

 private:
  void read_rows() {
    while (next_) take(advance());
    held_.reject_all();
    ambiguous_.settle();
  }

  // Gives the next line and reads the one after it.
  NumberedLine advance() {
    NumberedLine line = std::move(next_).value_or(NumberedLine{});
    next_.reset();
    const std::uint64_t offset = lines_.position();
    if (const std::optional<std::string_view> text = lines_.next()) {
      next_ = NumberedLine{std::string(*text), lines_.line_number(), offset};
      if (text->find('\0') != text->npos) std::erase(next_->text, '\0');
      while (next_->text.ends_with('\r')) next_->text.pop_back();
    }
    return line;
  }

  void read_first_header() {
    const std::string& names = collector_.options().columns;
    std::string first;
    while (next_ && next_->number <= kMostLinesAboveHeader) {
      if (first.empty()) first = trim(next_->text);
      std::optional<JobHeader> header =
          names.empty() ? find_header(next_->text) : header_from_names(names, next_->text);
      if (header && names.empty()) return adopt(std::move(*header), advance());
      if (header && !is_blank_row(next_->text)) {
        splitter_.emplace(std::move(*header));
        collector_.expect(splitter_->header().roles());
        // The names take the place of a header that the file has.
        if (next_->text.find_first_of("0123456789") == std::string::npos) advance();
        return;
      }
      advance();
    }
    if (!first.empty()) collector_.refuse_format(first);
  }

  void adopt(JobHeader header, const NumberedLine& line) {
    if (!header_text_.starts_with(line.text)) ambiguous_.settle();
    splitter_.emplace(std::move(header));
    while (next_ && trim(next_->text).empty()) advance();
    std::string text = line.text;
    if (next_ && splitter_->read_ruler(line.text, next_->text)) text += '\n' + advance().text;
    // Other ranges are read under the first header, so it may be repeated but not changed.
    if (collector_.range() && !header_text_.empty() && text != header_text_)
      throw MustBeReadWhole();
    header_text_ = std::move(text);
    collector_.expect(splitter_->header().roles());
  }

  void take(NumberedLine line) {
    if (is_blank_row(line.text) && held_.empty()) return;
    std::string cause = try_row(line);
    if (cause.empty()) return held_.reject_all();
    const auto is_row = [this](NumberedLine& joined) { return try_row(joined).empty(); };
    const bool may_end_row = !held_.empty() && !splitter_->is_head_of_row(line.text);
    if (may_end_row && held_.try_to_end(line, *splitter_, is_row)) return;
    if (std::optional<JobHeader> header = find_later_header(line.text)) {
      held_.reject_all();
      is_in_script_ = false;
      if (collector_.options().columns.empty()) adopt(std::move(*header), line);
      return;
    }
    is_in_script_ = is_in_script_ && !splitter_->has_job_number(line.text);
    if (is_in_script_) return collector_.note_joined_line(line.number);
    held_.hold(std::move(line), std::move(cause), *splitter_);
  }

  // A script's line may have three of the names, such as "echo job start by user".
  std::optional<JobHeader> find_later_header(std::string_view line) const {
    std::optional<JobHeader> header = find_header(line);
    const bool is_prose = header && header->delimiter != splitter_->header().delimiter &&
                          !(header->roles()[kIdRole] && header->roles()[kSubmitRole]);
    return is_prose ? std::nullopt : header;
  }

  // Gives the cause if the text is no row.
  std::string try_row(NumberedLine& line) {
    JobRow row;
    RowFit fit = splitter_->split(line.text, row);
    for (std::size_t i = 1;
         fit != RowFit::kNone && i < kMostLinesInJob && continues_last_column(line, row); ++i) {
      collector_.note_joined_line(next_->number);
      line.text += '\n' + advance().text;
      fit = splitter_->split(line.text, row);
    }
    if (fit == RowFit::kNone) return splitter_->why_unfit(line.text);
    if (splitter_->has_fixed_widths() && has_cut_text(row)) {
      collector_.notice(
          "sacct cut some names, directories or users short at '+', which blurs them; "
          "sacct -P writes them whole");
    }
    std::string cause = ambiguous_.add(line, row, fit, *splitter_);
    if (cause.empty()) is_in_script_ = ends_in_script();
    return cause;
  }

  // Any lines may follow a last column such as SubmitLine or Comment, and no job needs its text.
  bool ends_in_script() const {
    const JobHeader& header = splitter_->header();
    const JobColumn& last = header.columns.back();
    if (!last.is_free_text || last.is_list || last.role != kNoRole) return false;
    const Cell value = splitter_->last_value();
    return header.delimiter != "," && !value.quoted && !value.text().empty();
  }

  // A line break in the last column leaves a whole row and then a scrap. Scraps that look like
  // prose or like the start of a row are taken for damage instead.
  bool continues_last_column(const NumberedLine& line, const JobRow& row) {
    const JobHeader& header = splitter_->header();
    const ColumnRole role = header.columns.back().role;
    if (!next_ || !header.columns.back().is_free_text || ends_in_script() ||
        line.text.ends_with('"') || (role != kNoRole && row[role].empty())) {
      return false;
    }
    const std::string_view scrap = trim(next_->text);
    return !scrap.empty() && scrap.find(header.delimiter) == scrap.npos &&
           scrap.find_first_not_of("0123456789_+.-") != scrap.npos &&
           scrap.find_first_of("#`(<=*") != 0 &&
           (scrap.find(' ') == scrap.npos || scrap.find('/') < scrap.find(' '));
  }

  LineReader& lines_;
  JobCollector& collector_;
  std::optional<NumberedLine> next_;
  std::optional<RowSplitter> splitter_;
  // With its ruler.
  std::string header_text_;
  HeldLines held_;
  AmbiguousRows ambiguous_;
  // Lines that are no row belong to the last column of the row before.
  bool is_in_script_ = false;
};

void read_job_table(LineReader& lines, JobCollector& collector) {
  if (!collector.range()) return TableReader(lines, collector).read();
  const JobSink ignore = [](jobs::Job&&) {};
  JobCollector trial(collector.summary().file, collector.options(), ignore, collector.range());
  TableReader head(lines, trial);
  const std::uint64_t after_head = head.read_head();
  const DateOrder order = trial.times().date_order();
  select_rows(lines, *collector.range(), after_head, [&] { return head.find_whole_row(); });
  TableReader(lines, collector).read_under_header_of(head);
  if (trial.times().date_order() != order || collector.times().date_order() != order) {
    throw MustBeReadWhole();
  }
}

}  // namespace

const JobFormat kTableJobs{[](std::string_view line) { return find_header(line).has_value(); },
                           read_job_table};

}  // namespace rasmine::io
