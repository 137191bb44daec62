#include <algorithm>

#include "io/jobs/doubtful_rows.hpp"
#include "io/jobs/held_lines.hpp"
#include "io/jobs/job_formats.hpp"
#include "io/text/line_reader.hpp"

namespace rasmine::io {
namespace {

constexpr std::uint64_t kMostLinesAboveHeader = 100;

bool has_cut_text(const JobRow& row) {
  return row[kNameRole].ends_with('+') || row[kWorkdirRole].ends_with('+') ||
         row[kUserRole].ends_with('+');
}

class TableReader {
 public:
  TableReader(LineReader& lines, JobCollector& collector)
      : lines_(lines), collector_(collector), held_(collector), doubtful_(collector) {}

  void read() {
    advance();
    if (!next_) return;
    read_first_header();
    read_rows();
  }

  // Reads as far as the first job, and gives the offset of the line after it.
  std::uint64_t read_head(const RangeLines& range) {
    collector_.read_as_range();
    advance();
    if (next_) read_first_header();
    while (next_ && collector_.summary().rows == 0) {
      range.limit_search();
      take(advance());
    }
    if (!next_) throw MustBeReadWhole();
    return next_->offset;
  }

  // The offset of the next line that take() accepts, and that no row before could take for a scrap.
  std::optional<std::uint64_t> find_whole_row(const RangeLines& range) {
    for (advance(); next_;) {
      range.limit_search();
      NumberedLine line = advance();
      const bool is_scrap = trim(line.text).find(splitter_->header().delimiter) == line.text.npos;
      const std::uint64_t steps = collector_.summary().steps;
      if (is_scrap || is_blank_row(line.text) || !try_row(line).empty()) continue;
      // A step must reach the rank that has its job.
      if (collector_.summary().steps == steps) return line.offset;
    }
    return std::nullopt;
  }

  void read_under_header_of(const TableReader& head, bool is_first_range) {
    collector_.read_as_range();
    if (is_first_range) return read();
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
    doubtful_.settle();
  }

  // Gives the next line and reads the one after it.
  NumberedLine advance() {
    NumberedLine line = std::move(next_).value_or(NumberedLine{});
    next_.reset();
    const std::uint64_t offset = lines_.offset();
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
    if (!header_text_.starts_with(line.text)) doubtful_.settle();
    splitter_.emplace(std::move(header));
    while (next_ && trim(next_->text).empty()) advance();
    std::string text = line.text;
    if (next_ && splitter_->read_ruler(line.text, next_->text)) text += '\n' + advance().text;
    // Other ranges are read under the first header, so it may be repeated but not changed.
    if (collector_.is_range() && !header_text_.empty() && text != header_text_)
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
    std::string cause = doubtful_.add(line, row, fit, *splitter_);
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
  DoubtfulRows doubtful_;
  // Lines that are no row belong to the last column of the row before.
  bool is_in_script_ = false;
};

}  // namespace

void read_job_table(TextInput& input, JobCollector& collector) {
  LineReader lines(input);
  TableReader(lines, collector).read();
}

void read_table_range(RangeLines& lines, JobCollector& collector) {
  const JobSink ignore = [](jobs::Job&&) {};
  JobCollector trial(collector.summary().file, collector.options(), ignore);
  TableReader head(lines, trial);
  const std::uint64_t after_head = head.read_head(lines);
  const DateOrder order = trial.times().date_order();
  lines.narrow_to_rows(after_head, [&] { return head.find_whole_row(lines); });
  TableReader(lines, collector).read_under_header_of(head, lines.is_first());
  if (trial.times().date_order() != order || collector.times().date_order() != order) {
    throw MustBeReadWhole();
  }
}

}  // namespace rasmine::io
