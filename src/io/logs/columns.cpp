#include "io/logs/columns.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <map>

#include "io/logs/layout.hpp"
#include "io/logs/time_reader.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "kernels/records/delimited_record.hpp"
#include "kernels/records/json_members.hpp"

namespace rasmine::io {
namespace {

// People write CET or EST for their local time all year. Empty where a name has several meanings.
const std::map<std::string, std::string>& zones_by_abbreviation() {
  static const std::map<std::string, std::string> zones{{"cet", "Europe/Berlin"},
                                                        {"cest", "Europe/Berlin"},
                                                        {"eet", "Europe/Helsinki"},
                                                        {"eest", "Europe/Helsinki"},
                                                        {"wet", "Europe/Lisbon"},
                                                        {"est", "America/New_York"},
                                                        {"edt", "America/New_York"},
                                                        {"cdt", "America/Chicago"},
                                                        {"mst", "America/Denver"},
                                                        {"mdt", "America/Denver"},
                                                        {"pst", "America/Los_Angeles"},
                                                        {"pdt", "America/Los_Angeles"},
                                                        {"jst", "Asia/Tokyo"},
                                                        {"kst", "Asia/Seoul"},
                                                        {"aedt", "Australia/Sydney"},
                                                        {"aest", ""},
                                                        {"cst", ""},
                                                        {"bst", ""},
                                                        {"ist", ""}};
  return zones;
}

// Notes the zone that the name of a table's time column ends in, as in "Time (CET)" or time_utc.
// Throws InputError if that stands for several zones, and the site's is not known.
void find_column_zone(const Profile& profile, const std::string& column, FileDetails& details) {
  static const RE2 kEnding(R"((?:^|[^a-z])([a-z]{3,4})(?: ?([-+])(\d\d?)(?::?(\d\d))?)?\W*$)");
  std::string word;
  std::string sign;
  std::string hours;
  std::string minutes;
  if (profile.has_own_zone ||
      !RE2::PartialMatch(absl::AsciiStrToLower(column), kEnding, &word, &sign, &hours, &minutes)) {
    return;
  }
  if (word == "utc" || word == "gmt") {
    details.zone = sign.empty() ? "UTC" : fmt::format("{}{:0>2}:{:0>2}", sign, hours, minutes);
  } else {
    const auto known = zones_by_abbreviation().find(word);
    if (known == zones_by_abbreviation().end() || profile.timezone != "UTC") return;
    if (known->second.empty()) {
      throw InputError(fmt::format(
          "the column '{}' names a zone that has several meanings; say which with --timezone",
          column));
    }
    details.zone = known->second;
  }
  if (details.zone == "UTC") return;
  details.notices.push_back(fmt::format("the column '{}' names a zone, so its times are read in {}",
                                        column, TimeZone(details.zone).label()));
}

constexpr std::size_t kMostTitleLines = 30;
constexpr std::size_t kSampleRows = 20;
constexpr std::size_t kMostNamesShown = 40;

using CellTexts = std::vector<std::string>;

// By fixed widths where there are any.
struct CellBounds {
  char delimiter = ',';
  std::vector<std::size_t> ends{};
};

CellTexts cells_of(std::string_view line, const CellBounds& bounds) {
  std::vector<Cell> cells;
  if (bounds.ends.empty()) {
    split_cells(line, {&bounds.delimiter, 1}, cells);
  } else {
    split_by_widths(line, bounds.ends, cells);
  }
  CellTexts row;
  std::string buffer;
  for (const Cell& cell : cells) row.emplace_back(cell.unquoted(buffer));
  return row;
}

// The ways in which the line at `top` could be a header.
std::vector<CellBounds> possible_bounds(std::string_view delimiters,
                                        std::span<const std::string_view> lines, std::size_t top) {
  std::vector<CellBounds> ways;
  for (const char delimiter : delimiters) ways.push_back({delimiter});
  if (top + 1 < lines.size()) {
    CellBounds ruled{.ends = column_ends_of_ruler(lines[top + 1])};
    if (!ruled.ends.empty()) ways.push_back(std::move(ruled));
  }
  return ways;
}

std::string listed(CellTexts names) {
  names.resize(std::min(names.size(), kMostNamesShown));
  for (std::string& name : names) name = abbreviated(name, 40);
  return absl::StrJoin(names, ", ");
}

// One guess at where a table starts and how its cells are parted.
class TableGuess {
 public:
  TableGuess(const Profile& profile, CellBounds bounds, CellTexts header,
             std::span<const std::string_view> rows)
      : profile_(&profile),
        bounds_(std::move(bounds)),
        header_(std::move(header)),
        width_(header_.size()) {
    if (!bounds_.ends.empty()) rows = rows.subspan(1);
    for (const std::string_view row : rows.first(std::min(rows.size(), kSampleRows))) {
      rows_.push_back(cells_of(row, bounds_));
      if (header_.empty()) width_ = std::max(width_, rows_.back().size());
    }
    for (const bool required : {true, false}) {
      for (std::size_t field = 0; field < kFieldCount; ++field) {
        if (profile.column_required[field] == required) columns_[field] = named_column(field);
      }
    }
    settle_time();
    settle_end();
    settle_lack_of_text();
  }

  bool has(LogField field) const { return columns_[field] != kNoColumn; }
  bool has_text() const {
    return has(kMessageField) || has(kTaggedMessageField) || has(kEventIdField);
  }
  bool header_is_row() const {
    return has(kTimeField) && holds_time(header_, columns_[kTimeField]);
  }

  int fields_found() const {
    return static_cast<int>(kFieldCount - std::ranges::count(columns_, kNoColumn));
  }

  // Zero for what is surely no table.
  int plausibility() const {
    const auto as_wide = std::ranges::count(rows_, width_, &CellTexts::size);
    const bool regular =
        2 * as_wide >= std::ssize(rows_) && !(rows_.empty() && fields_found() == 0);
    if (width_ < 2 || (!regular && fields_found() < 2)) return 0;
    return (regular ? 2 : 1) + 2 * fields_found() + (missing() ? 0 : 100);
  }

  std::optional<LogField> missing() const {
    for (std::size_t field = 0; field < kFieldCount; ++field) {
      if (profile_->column_required[field] && columns_[field] == kNoColumn) return LogField(field);
    }
    if (!has(kTimeField)) return kTimeField;
    return has_text() || needs_no_text_ ? std::nullopt : std::optional(kMessageField);
  }

  [[noreturn]] void refuse() const {
    const LogField field = missing().value_or(kTimeField);
    if (header_is_row() || header_.empty()) {
      throw InputError(
          "the table has no header; give its columns by number, as in "
          "--column time=1 --column location=2 --column message=3. If it is no table, "
          "describe its lines in a --profile");
    }
    if (profile_->column_required[field]) {
      throw InputError(fmt::format("there is no column '{}' for the {}; the columns are {}",
                                   profile_->columns[field].front(), kFieldNames[field],
                                   listed(header_)));
    }
    throw InputError(
        fmt::format("cannot tell which column holds the {0}; name it with --column {0}=NAME. "
                    "The columns are {1}{2}",
                    kFieldNames[field], listed(header_),
                    field == kMessageField ? ". If none does, give --column message=-" : ""));
  }

  // A spreadsheet's count of days cannot be told from seconds since a boot.
  void refuse_day_counts() const {
    if (rows_.empty() || columns_[kTimeField] >= std::ssize(rows_.front())) return;
    const std::string& time = rows_.front()[columns_[kTimeField]];
    static const Pattern day_count(R"(^[3-5]\d{4}([.,]\d+)?$)");
    if (times_->parse(time) || !day_count.found_in(time)) return;
    throw InputError(
        fmt::format("the time '{}' is a bare number; if it counts days, as a spreadsheet "
                    "does, give --time-format spreadsheet",
                    time));
  }

  void describe(FileDetails& details) const {
    details.delimiter = bounds_.delimiter;
    details.column_ends = bounds_.ends;
    details.lists_failures = lists_failures_;
    if (lists_failures_) {
      details.notices.emplace_back(
          "the table has no message and no severity, so each row is read as a failure");
    }
    if (!bounds_.ends.empty() && has(kMessageField) &&
        std::ranges::any_of(rows_, [&](const CellTexts& row) {
          return row[columns_[kMessageField]].ends_with('+');
        })) {
      details.notices.emplace_back("some messages are cut off; sacctmgr prints them whole with -P");
    }
    details.header = header_;
    details.column_of_field.assign(columns_.begin(), columns_.end());
    if (header_.empty() || !profile_->header.empty()) return;
    find_column_zone(*profile_, header_[columns_[kTimeField]], details);
    CellTexts uses;
    for (std::size_t field = 0; field < kFieldCount; ++field) {
      if (columns_[field] == kNoColumn) continue;
      uses.push_back(fmt::format("{}={}", kFieldNames[field], header_[columns_[field]]));
    }
    details.notices.push_back(
        fmt::format("columns read: {} (--column changes them)", listed(uses)));
  }

 private:
  int named_column(std::size_t field) const {
    for (const std::string& name : profile_->columns[field]) {
      const std::string key = column_key(name);
      for (int column = 0; column < std::ssize(header_); ++column) {
        const bool is_free =
            profile_->column_required[field] || std::ranges::count(columns_, column) == 0;
        if (is_free && column_key(header_[column]) == key) return column;
      }
      const std::int64_t number = parse_digits(name);
      if (number >= 1 && number <= static_cast<std::int64_t>(width_))
        return static_cast<int>(number - 1);
    }
    return kNoColumn;
  }

  bool holds_time(const CellTexts& row, int column) const {
    return column < std::ssize(row) && times_->parse(row[column]).has_value();
  }

  // Any column of whole dates will do for the time, and one of mere numbers if its name hints at
  // it.
  bool looks_like_time(int column) const {
    const std::string name = column_key(header_[column]);
    const bool hinted =
        std::ranges::any_of(std::array{"time", "date", "epoch", "stamp"},
                            [&](const char* hint) { return name.find(hint) != name.npos; });
    return 2 * std::ranges::count_if(
                   rows_,
                   [&](const CellTexts& row) {
                     return holds_time(row, column) &&
                            (hinted || row[column].find(':') != std::string::npos);
                   }) >
           std::ssize(rows_);
  }

  void settle_time() {
    for (int column = 0; !has(kTimeField) && column < std::ssize(header_); ++column) {
      const bool is_free = std::ranges::count(columns_, column) == 0;
      if (is_free && !profile_->column_required[kTimeField] && looks_like_time(column)) {
        columns_[kTimeField] = column;
      }
    }
    if (!has(kTimeField)) std::swap(columns_[kTimeField], columns_[kDateField]);
    for (const LogField end : {kEndField, kEndDateField}) {
      if (!has(kTimeField) && !profile_->column_required[end])
        std::swap(columns_[kTimeField], columns_[end]);
    }
    const auto is_whole = [&](const CellTexts& row) {
      return holds_time(row, columns_[kTimeField]);
    };
    if (!has(kTimeField) || !std::ranges::any_of(rows_, is_whole)) return;
    for (const LogField part : {kDateField, kYearField, kMonthField}) columns_[part] = kNoColumn;
    const auto has_clock = [&](const CellTexts& row) {
      return is_whole(row) && times_->parse(row[columns_[kTimeField]])->time != 0;
    };
    if (!std::ranges::any_of(rows_, has_clock)) return;
    for (const LogField part : {kHourField, kMinuteField, kSecondField}) columns_[part] = kNoColumn;
  }

  // A column that is merely called "end" may hold a count or a flag.
  void settle_end() {
    if (!has(kEndField)) std::swap(columns_[kEndField], columns_[kEndDateField]);
    if (!has(kEndField) || profile_->column_required[kEndField] || rows_.empty()) return;
    static const Pattern count_or_flag(R"((?i)^(?:\d{1,7}|true|false|yes|no)$)");
    const int end = columns_[kEndField];
    const auto is_no_time = [&](const CellTexts& row) {
      return end < std::ssize(row) && count_or_flag.found_in(row[end]) && !holds_time(row, end);
    };
    if (std::ranges::all_of(rows_, is_no_time)) columns_[kEndField] = kNoColumn;
  }

  // A table of faults may say only where and when. Sentences in a column that is not known are
  // probably its messages, and the user must say so.
  void settle_lack_of_text() {
    if (has_text() || profile_->column_required[kMessageField]) return;
    needs_no_text_ =
        profile_->columns[kMessageField].empty() && !profile_->columns[kTimeField].empty();
    const bool has_severity = has(kSeverityField) || has(kPriorityField);
    if (!has(kLocationField) || (has(kJobField) && !has_severity)) return;
    if (!needs_no_text_) {
      columns_[kMessageField] = column_of_cause();
      const bool has_sign = has(kMessageField) || has(kEndField) || has_severity ||
                            std::cmp_equal(fields_found(), width_);
      needs_no_text_ = has_sign && !has_unread_sentences();
      if (!needs_no_text_) columns_[kMessageField] = kNoColumn;
    }
    const auto decides = [](const TaxonomyRule& rule) { return rule.fatal.has_value(); };
    lists_failures_ =
        needs_no_text_ && !has_severity && std::ranges::none_of(profile_->taxonomy.rules, decides);
  }

  int column_of_cause() const {
    for (const char* name : {"reason", "cause", "rootcause", "fault", "faulttype", "failure",
                             "failuretype", "errortype", "problem", "issue"}) {
      const auto found = std::ranges::find(header_, name, column_key);
      if (found != header_.end()) return static_cast<int>(found - header_.begin());
    }
    return has(kCategoryField) ? columns_[kCategoryField] : columns_[kFacilityField];
  }

  bool has_unread_sentences() const {
    static const Pattern sentence(R"(\pL{2} +\pL{2})");
    const bool has_cause =
        has(kMessageField) && std::ranges::count(columns_, columns_[kMessageField]) == 1;
    return !has_cause && std::ranges::any_of(rows_, [&](const CellTexts& row) {
      for (int column = 0; column < std::ssize(row); ++column) {
        if (std::ranges::count(columns_, column) == 0 && sentence.found_in(row[column]))
          return true;
      }
      return false;
    });
  }

  const Profile* profile_;
  std::shared_ptr<const TimeReader> times_ = std::make_shared<TimeReader>(*profile_, FileDetails{});
  CellBounds bounds_;
  bool needs_no_text_ = false;
  bool lists_failures_ = false;
  CellTexts header_;
  std::size_t width_;
  std::vector<CellTexts> rows_;
  std::vector<int> columns_ = std::vector<int>(kFieldCount, kNoColumn);
};

bool is_given_by_number(const Profile& profile) {
  return profile.column_required[kTimeField] &&
         parse_digits(profile.columns[kTimeField].front()) > 0;
}

// The delimiter that gives the rows the most cells.
char commonest_delimiter(const Profile& profile, std::span<const std::string_view> lines) {
  return *std::ranges::max_element(profile.delimiters, {}, [&](char delimiter) {
    return cells_of(lines[std::min(lines.size() / 2, kMostTitleLines)], {delimiter}).size();
  });
}

}  // namespace

bool find_columns(const Profile& profile, std::span<const std::string_view> lines,
                  FileDetails& details) {
  std::optional<TableGuess> best;
  std::size_t titles = 0;
  for (std::size_t top = 0; top < std::min(lines.size(), kMostTitleLines); ++top) {
    for (const CellBounds& bounds : possible_bounds(profile.delimiters, lines, top)) {
      const TableGuess table(profile, bounds, cells_of(lines[top], bounds), lines.subspan(top + 1));
      if (table.plausibility() <= (best ? best->plausibility() : 0)) continue;
      best = table;
      titles = top;
    }
  }
  const bool has_header = best && !best->missing() && !best->header_is_row();
  if (!has_header && (!profile.header.empty() || is_given_by_number(profile))) {
    best.emplace(profile, CellBounds{commonest_delimiter(profile, lines)}, profile.header, lines);
    titles = 0;
  }
  if (!best) return false;
  if (best->missing() || best->header_is_row()) best->refuse();
  best->refuse_day_counts();
  best->describe(details);
  details.titles.assign(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(titles));
  return true;
}

bool has_header_with(std::span<const std::string> keys, std::span<const std::string_view> lines) {
  if (keys.empty()) return false;
  for (std::size_t top = 0; top < std::min(lines.size(), kMostTitleLines); ++top) {
    for (const CellBounds& bounds : possible_bounds(kUsualDelimiters, lines, top)) {
      CellTexts names = cells_of(lines[top], bounds);
      for (std::string& name : names) name = column_key(name);
      const auto is_there = [&](const std::string& key) { return std::ranges::count(names, key); };
      if (std::ranges::all_of(keys, is_there)) return true;
    }
  }
  return false;
}

void check_json_keys(const Profile& profile, std::span<const std::string_view> lines) {
  const std::unique_ptr<Layout> layout = make_layout(profile, {});
  std::array<bool, kFieldCount> seen{};
  JsonMembers members;
  CellTexts keys;
  for (const std::string_view line : lines) {
    RewrittenTexts scratch;
    FieldTexts fields;
    if (layout->split(line, fields, scratch) != nullptr) continue;
    for (std::size_t field = 0; field < kFieldCount; ++field)
      seen[field] |= fields[field].data() != nullptr;
    if (!keys.empty()) continue;
    members.read(line);
    for (const JsonMember& member : members.all()) {
      if (member.kind == JsonMember::Kind::kObject) continue;
      const std::string_view parent = members.parent_key(member);
      keys.push_back(fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", member.key));
    }
  }
  if (keys.empty()) return;
  seen[kTimeField] |= seen[kDateField];
  seen[kMessageField] |= profile.columns[kMessageField].empty();
  seen[kMessageField] |=
      !profile.column_required[kMessageField] && (seen[kEventIdField] || seen[kTaggedMessageField]);
  for (const LogField field : {kTimeField, kMessageField, kLocationField, kSeverityField}) {
    const bool needed =
        field == kTimeField || field == kMessageField || profile.column_required[field];
    if (!needed || seen[field]) continue;
    throw InputError(
        fmt::format("cannot tell which key holds the {0}; name it with --column {0}=KEY. "
                    "The keys are {1}",
                    kFieldNames[field], listed(keys)));
  }
}

}  // namespace rasmine::io
