#include "io/logs/layout.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "kernels/records/blanks.hpp"
#include "kernels/records/delimited_record.hpp"
#include "kernels/records/json_members.hpp"
#include "kernels/records/syslog_line.hpp"

namespace rasmine::io {
namespace {

constexpr const char* kTooFewFields = "the line has too few fields";

// Words parted by blanks. The last field takes the rest of the line, and may be empty.
class WordsLayout : public Layout {
 public:
  explicit WordsLayout(const std::vector<std::optional<LogField>>& words)
      : leading_(static_cast<std::uint32_t>(words.size() - 1)), bounds_(words.size()) {
    for (std::uint32_t i = 0; i < words.size(); ++i) {
      if (!words[i]) continue;
      if (i == 0 || words[i] != words[i - 1]) spans_.push_back({*words[i], i, i});
      spans_.back().last = i;
    }
  }

  const char* split(std::string_view line, FieldTexts& fields,
                    RewrittenTexts& /*scratch*/) override {
    if (!find_words(line)) return kTooFewFields;
    for (const FieldWords& span : spans_)
      fields[span.field] = {bounds_[span.first].begin, bounds_[span.last].end};
    return nullptr;
  }

 private:
  struct FieldWords {
    LogField field;
    std::uint32_t first;
    std::uint32_t last;
  };
  struct WordBounds {
    const char* begin;
    const char* end;
  };

  bool find_words(std::string_view text) {
    for (std::size_t i = 0; i < leading_; ++i) {
      const std::string_view word = take_word(text);
      if (word.empty()) return false;
      bounds_[i] = {word.data(), word.data() + word.size()};
    }
    text = trim(text);
    bounds_.back() = {text.data(), text.data() + text.size()};
    return true;
  }

  std::uint32_t leading_;
  std::vector<FieldWords> spans_;
  std::vector<WordBounds> bounds_;
};

// Leaves every line to the profile's patterns.
class PatternLayout : public Layout {
 public:
  const char* split(std::string_view /*line*/, FieldTexts& /*fields*/,
                    RewrittenTexts& /*scratch*/) override {
    return "no pattern of the profile matches the line";
  }
};

class SyslogLayout : public Layout {
 public:
  const char* split(std::string_view line, FieldTexts& fields,
                    RewrittenTexts& /*scratch*/) override {
    const std::optional<SyslogLine> parts = split_syslog_line(line);
    if (!parts) return "the line does not begin with a time and a host";
    if (parts->time.starts_with('[') && (parts->host.empty() || parts->content.program.empty()))
      return "the line has no host and program, so it is no syslog";
    fields[kTimeField] = parts->time;
    fields[kLocationField] = parts->host;
    fields[kSeverityField] = parts->severity;
    fields[kFacilityField] = parts->content.program;
    fields[kMessageField] = parts->content.message;
    return nullptr;
  }
};

class DelimitedLayout : public Layout {
 public:
  explicit DelimitedLayout(const FileDetails& details)
      : delimiter_(1, details.delimiter),
        ends_(details.column_ends),
        lists_failures_(details.lists_failures),
        columns_(details.column_of_field) {
    columns_.resize(kFieldCount, kNoColumn);
    for (const std::string& name : details.header) header_.push_back(column_key(name));
    for (std::size_t field = 0; field < kFieldCount; ++field) {
      // A row may stop short of an end that is not known.
      const bool may_lack = field == kMessageField || field == kEndField || field == kEndDateField;
      if (!may_lack) fewest_cells_ = std::max(fewest_cells_, columns_[field] + 1);
    }
    fewest_cells_ = std::max(fewest_cells_, columns_[kMessageField]);
  }

  const char* split(std::string_view line, FieldTexts& fields, RewrittenTexts& scratch) override {
    cut(line);
    if (std::ssize(cells_) < fewest_cells_) return kTooFewFields;
    if (!header_.empty() && cells_.size() > header_.size()) join_spilled_message();
    for (std::size_t field = 0; field < kFieldCount; ++field) {
      if (columns_[field] == kNoColumn || columns_[field] >= std::ssize(cells_)) continue;
      const Cell& cell = cells_[columns_[field]];
      fields[field] = cell.quoted ? cell.unquoted(scratch.fresh()) : cell.text();
    }
    if (lists_failures_) fields[kSeverityField] = "FAILURE";
    if (!ends_.empty()) refuse_cut_name(fields[kLocationField]);
    return nullptr;
  }

  bool is_filler(std::string_view line) override {
    if (const auto ruler = column_ends_of_ruler(line);
        !ends_.empty() && !ruler.empty() && ruler != ends_)
      throw InputError("a second header has other widths; give the parts as separate files");
    cut(ends_.empty() ? trim(line) : line);
    std::vector<std::string> keys;
    for (const Cell& cell : cells_) keys.push_back(column_key(cell.text()));
    if (std::ranges::all_of(keys, &std::string::empty)) return true;
    if (header_.empty()) return false;
    bool in_place = true;
    for (const int column : columns_) {
      if (column == kNoColumn || column >= std::ssize(header_)) continue;
      if (std::ranges::find(keys, header_[column]) == keys.end()) return false;
      in_place = in_place && column < std::ssize(keys) && keys[column] == header_[column];
    }
    if (in_place) return true;
    throw InputError(fmt::format(
        "a second header, '{}', has its columns in another order; give the parts as separate files",
        abbreviated(line, 200)));
  }

 private:
  void cut(std::string_view line) {
    if (ends_.empty()) {
      split_cells(line, delimiter_, cells_);
    } else {
      split_by_widths(line, ends_, cells_);
    }
  }

  void refuse_cut_name(std::string_view name) const {
    if (name.empty() || !is_cut_off(cells_[columns_[kLocationField]])) return;
    throw InputError(
        fmt::format("the node's name '{}' is cut off at its column's width; run sacctmgr with -P",
                    abbreviated(name, 80)));
  }

  // Surplus cells come from delimiters in a message that was not quoted.
  void join_spilled_message() {
    const int message = columns_[kMessageField];
    // Where the header too ends in a delimiter, the row's last cell is rightly empty.
    while (cells_.size() > header_.size() && cells_.back().text().empty() &&
           (!header_.back().empty() || cells_[cells_.size() - 2].text().empty())) {
      cells_.pop_back();
    }
    if (message == kNoColumn || message >= std::ssize(header_)) return;
    const auto first = cells_.begin() + message;
    const auto last = first + std::ssize(cells_) - std::ssize(header_);
    if (first->quoted || last->quoted) return;
    first->written = {first->written.data(), last->written.data() + last->written.size()};
    cells_.erase(first + 1, last + 1);
  }

  std::string delimiter_;
  std::vector<std::size_t> ends_;
  bool lists_failures_;
  std::vector<int> columns_;
  std::vector<std::string> header_;
  int fewest_cells_ = 0;
  std::vector<Cell> cells_;
};

// The journal writes text that is not UTF-8 as a list such as [104, 105].
bool read_byte_list(std::string_view list, std::string& bytes) {
  for (const absl::string_view item :
       absl::StrSplit(std::string(list), absl::ByAnyChar("[, ]"), absl::SkipWhitespace())) {
    unsigned byte = 0;
    if (!absl::SimpleAtoi(item, &byte) || byte > 0xff) return false;
    bytes += static_cast<char>(byte);
  }
  return true;
}

class JsonLinesLayout : public Layout {
 public:
  explicit JsonLinesLayout(const Profile& profile) {
    // A key that the user gave to one field is not also taken for its usual one.
    for (const bool required : {true, false}) {
      for (std::size_t field = 0; field < kFieldCount; ++field) {
        if (profile.column_required[field] != required) continue;
        int rank = 0;
        for (const std::string& name : profile.columns[field]) {
          use_of_name_.try_emplace(column_key(name), KeyUse{field, rank++});
        }
      }
    }
  }

  const char* split(std::string_view line, FieldTexts& fields, RewrittenTexts& scratch) override {
    const std::string_view prefix = line.starts_with('{') ? "" : take_host_prefix(line);
    const JsonFault fault = members_.read(line);
    if (fault == JsonFault::kTooDeep) return "the JSON is nested more than 64 deep";
    if (fault != JsonFault::kNone) return "the line is not one JSON object";
    std::array<int, kFieldCount> ranks;
    ranks.fill(kUnused);
    // The line is repaired already, but its escapes and lists of bytes can hide anything.
    const bool has_escapes = line.find('\\') != line.npos;
    for (const JsonMember& member : members_.all()) {
      if (member.kind == JsonMember::Kind::kObject || member.kind == JsonMember::Kind::kNull)
        continue;
      const KeyUse use = use_of(members_.parent_key(member), member.key);
      if (use.rank >= ranks[use.field]) continue;
      ranks[use.field] = use.rank;
      const bool is_list = member.kind == JsonMember::Kind::kList;
      std::string& text = scratch.fresh();
      if (!is_list || !read_byte_list(member.text, text)) text = member.text;
      fields[use.field] = trim(is_list || has_escapes ? scratch.repaired(text) : text);
    }
    if (!prefix.empty() && names_no_host(fields[kLocationField])) fields[kLocationField] = prefix;
    return nullptr;
  }

  bool is_filler(std::string_view line) override { return trim(line) == "[" || trim(line) == "]"; }

 private:
  static constexpr int kUnused = 1 << 20;
  static constexpr int kNestedPenalty = 1 << 10;
  static constexpr std::size_t kMostRememberedKeys = 1024;
  static constexpr std::size_t kLongestKey = 256;

  struct KeyUse {
    std::size_t field = 0;
    int rank = kUnused;
  };

  // {"host": {"name": ...}} goes by "hostname", or failing that by "name".
  KeyUse look_up(std::string_view parent, std::string_view name) const {
    const std::string key = column_key(name);
    if (const auto use = use_of_name_.find(column_key(parent) + key); use != use_of_name_.end()) {
      return use->second;
    }
    const auto use = use_of_name_.find(key);
    return use == use_of_name_.end() ? KeyUse{}
                                     : KeyUse{use->second.field, use->second.rank + kNestedPenalty};
  }

  KeyUse use_of(std::string_view parent, std::string_view name) {
    if (parent.size() + name.size() > kLongestKey) return {};
    if (use_of_path_.size() > kMostRememberedKeys) use_of_path_.clear();
    const std::string_view path =
        parent.empty() ? name : path_.assign(parent).append(1, '\n').append(name);
    const auto [known, is_new] =
        use_of_path_.try_emplace(absl::string_view(path.data(), path.size()));
    if (is_new) known->second = look_up(parent, name);
    return known->second;
  }

  absl::flat_hash_map<std::string, KeyUse> use_of_name_;
  absl::flat_hash_map<std::string, KeyUse> use_of_path_;
  std::string path_;
  JsonMembers members_;
};

}  // namespace

std::string_view RewrittenTexts::repaired(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  constexpr std::string_view kNarrowSpace = "\xe2\x80\xaf";
  const auto holds = [text](auto part) { return text.find(part) != text.npos; };
  if (is_utf8(text) && !holds('\0') && !holds('\r') && !holds(kNoBreakSpace) &&
      !holds(kNarrowSpace))
    return text;
  std::string& bytes = fresh();
  for (const char c : text) {
    if (c == '\n' && bytes.ends_with('\r')) bytes.pop_back();
    if (c != '\0') bytes += c;
  }
  std::string& valid = fresh();
  append_as_utf8(bytes, valid);
  absl::StrReplaceAll({{std::string(kNoBreakSpace), " "}, {std::string(kNarrowSpace), " "}},
                      &valid);
  return valid;
}

std::string_view RewrittenTexts::without_colours(std::string_view text) {
  if (text.find('\x1b') == text.npos) return text;
  std::string& bare = fresh();
  for (std::size_t code; (code = text.find("\x1b[")) != text.npos;) {
    bare.append(text.substr(0, code));
    text.remove_prefix(std::min(text.find_first_not_of("0123456789;", code + 2), text.size() - 1) +
                       1);
  }
  return repaired(bare.append(text));
}

std::unique_ptr<Layout> make_layout(const Profile& profile, const FileDetails& details) {
  switch (profile.layout) {
    case LayoutKind::kWords:
      return std::make_unique<WordsLayout>(profile.words);
    case LayoutKind::kSyslog:
      return std::make_unique<SyslogLayout>();
    case LayoutKind::kDelimited:
      return std::make_unique<DelimitedLayout>(details);
    case LayoutKind::kJsonLines:
      return std::make_unique<JsonLinesLayout>(profile);
    case LayoutKind::kPattern:
      break;
  }
  return std::make_unique<PatternLayout>();
}

}  // namespace rasmine::io
