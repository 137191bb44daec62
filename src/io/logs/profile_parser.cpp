#include "io/logs/profile_parser.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/logs/end_reader.hpp"
#include "io/logs/file_host.hpp"
#include "io/logs/json_document.hpp"
#include "io/logs/layout.hpp"
#include "io/logs/regular_words.hpp"
#include "io/logs/time_parts.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "kernels/nodes/host_list.hpp"
#include "kernels/records/blanks.hpp"
#include "kernels/records/delimited_record.hpp"
#include "kernels/records/list_marks.hpp"
#include "kernels/records/syslog_line.hpp"

namespace rasmine::io {
namespace {

constexpr std::size_t kLinesPerScan = 64;
constexpr std::size_t kRecordsPerBatch = 128;
constexpr std::uint64_t kMostRepeatedBytes = 4ULL << 30;

class ProfileParser : public LogParser {
 public:
  ProfileParser(std::shared_ptr<const Profile> profile, const FileDetails& details,
                std::shared_ptr<Classifier> classifier, TimeReader::StampObserver observer)
      : profile_(std::move(profile)),
        details_(details),
        classifier_(std::move(classifier)),
        layout_(make_layout(*profile_, details)),
        regular_(RegularWords::of(*profile_, details)),
        times_(*profile_, details, std::move(observer)),
        ends_(*profile_, details),
        expands_lists_(profile_->host_lists && classifier_ != nullptr),
        has_quotes_(profile_->layout == LayoutKind::kDelimited && details.column_ends.empty()),
        // The syslog layout does this itself.
        unwraps_(profile_->syslog_messages && profile_->layout != LayoutKind::kSyslog),
        derives_fields_(!profile_->extractions.empty() || !profile_->default_facility.empty() ||
                        unwraps_ || !details.host.empty()) {}

  Frame frame(std::string_view text, bool at_end) override {
    if (at_end) return {text.size()};
    text = with_newlines(text);
    std::size_t length = 0;
    // Only a line with a quote can be part of a longer record.
    for (std::size_t quote; has_quotes_ && (quote = text.find('"', length)) != text.npos;) {
      length += text.substr(length, quote - length).rfind('\n') + 1;
      const std::size_t record =
          delimited_record_length(text.substr(length), details_.delimiter, false);
      if (record == 0) return {length};
      length += record;
    }
    return {length + text.substr(length).rfind('\n') + 1};
  }

  ChunkCounts parse(const Chunk& chunk, const RecordSink& sink) override {
    const std::string_view text = with_newlines(chunk.text);
    sink_ = &sink;
    counts_ = {};
    record_count_ = 0;
    const std::uint32_t spaces = regular_ ? regular_->spaces() : 0;
    const char* record_end = text.data();
    for (std::size_t scanned = 0; scanned < text.size();) {
      const ScanResult scan = scan_lines(text.substr(scanned), ' ', spaces, lines_);
      scanned += scan.bytes;
      for (ScannedLine& line : std::span(lines_).first(scan.lines)) {
        if (line.text.data() >= record_end) {
          if (has_quotes_) record_end = take_in_quoted_lines(line, text);
          line_offset_ = chunk.offset + (line.text.data() - text.data());
          if (!take_regular(line)) line.plain ? take(line.text) : take_damaged(line.text);
          if (record_count_ >= kRecordsPerBatch) flush();
        }
        ++counts_.physical_lines;
      }
      if (record_count_ == 0) scratch_.reset();
    }
    flush();
    return counts_;
  }

  std::uint32_t location_class(std::string_view location) override {
    return classifier_->location_class(location);
  }

  const EventType* classify(const Record& record, std::uint32_t location_class) override {
    return classifier_->classify(record, location_class);
  }

  std::string_view last_template() const override { return classifier_->last_template(); }

 private:
  std::string_view with_newlines(std::string_view text) {
    if (!details_.carriage_returns) return text;
    converted_ = text;
    std::ranges::replace(converted_, '\r', '\n');
    return converted_;
  }

  // Returns the end of the record.
  const char* take_in_quoted_lines(ScannedLine& line, std::string_view text) const {
    const char* const begin = line.text.data();
    if (line.text.find('"') == text.npos) return begin;
    const std::size_t length =
        delimited_record_length(text.substr(begin - text.data()), details_.delimiter, true);
    if (const std::string_view record = trim({begin, length}); record.end() > line.text.end()) {
      line = {.text = {begin, record.data() + record.size()}};
    }
    return begin + length;
  }

  bool take_regular(const ScannedLine& line) {
    if (!regular_ || !regular_->fits(line) || line.text.size() > kLongestLineBytes) return false;
    Record& record = records_[record_count_];
    if (times_.read(regular_->cut(line, kTimeField), {}, regular_->cut(line, kMicrosecondsField),
                    line_offset_, record.time) != nullptr) {
      return false;
    }
    regular_->fill(line, record);
    keep(record, line.text);
    return true;
  }

  void take(std::string_view line) {
    if (continues_message(line) && profile_->continuation_lines) {
      ++counts_.skipped;
    } else if (const char* fault = read(line)) {
      take_other(line, fault);
    } else {
      keep(records_[record_count_], line);
    }
  }

  void keep(const Record& record, std::string_view line) {
    if (has_list_marks(record.location) && expands_lists_ && nodes::is_host_list(record.location))
        [[unlikely]] {
      return keep_for_each_host(record, line);
    }
    ++record_count_;
  }

  // `record` is a copy, since its slot is the first to be overwritten.
  [[gnu::noinline]] void keep_for_each_host(const Record record, std::string_view line) {
    std::uint64_t hosts = 0;
    const char* fault =
        nodes::expand_host_list(record.location, [&](std::string_view /*host*/) { ++hosts; });
    if (hosts * record.message.size() > kMostRepeatedBytes)
      fault = "the message, once for each host of its list, is over the limit of 4 GiB";
    if (fault != nullptr) return sink_->rejected({counts_.physical_lines, line, fault});
    counts_.further_hosts += hosts - 1;
    hosts_.resize(records_.size());
    nodes::expand_host_list(record.location, [&](std::string_view host) {
      records_[record_count_] = record;
      records_[record_count_].location = hosts_[record_count_].assign(host);
      if (++record_count_ >= kRecordsPerBatch) hand_over();
    });
  }

  // After a crash, a run of NULs can stand between a torn line and the first of the next boot.
  void take_damaged(std::string_view text) {
    const std::size_t after_nuls = text.rfind('\0') + 1;
    if (after_nuls != 0 && after_nuls < text.size()) {
      const std::string_view torn = repaired(text.substr(0, after_nuls));
      const std::string_view next = repaired(text.substr(after_nuls));
      if (!trim(torn).empty() && read(next) == nullptr) {
        take(torn);
        return take(next);
      }
    }
    std::string_view line = repaired(text);
    // Colour codes within a message are part of it; around the whole line they are not.
    if (trim_front(line).starts_with('\x1b')) line = scratch_.without_colours(line);
    take(line);
  }

  std::string_view repaired(std::string_view text) {
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    // The end-of-file mark of DOS.
    if (text.ends_with('\x1a')) text.remove_suffix(1);
    return scratch_.repaired(text);
  }

  // Fills the next record, or returns why the line holds none.
  const char* read(std::string_view line) {
    if (line.size() > kLongestLineBytes) return "the line is longer than the limit of 1 MiB";
    Record& record = records_[record_count_];
    FieldTexts fields = no_fields_;
    const char* fault = layout_->split(line, fields, scratch_);
    if (fault == nullptr) fault = read_time(fields, record.time);
    if (fault != nullptr) fault = read_with_patterns(line, fault, fields, record.time);
    if (fault != nullptr) return fault;
    if (derives_fields_ || !fields[kTaggedMessageField].empty() ||
        !fields[kPriorityField].empty()) {
      derive_fields(fields);
    }
    record.location = fields[kLocationField];
    record.job = fields[kJobField];
    record.facility = fields[kFacilityField];
    record.severity = fields[kSeverityField];
    record.event_id = fields[kEventIdField];
    record.message = fields[kMessageField];
    record.category = fields[kCategoryField];
    record.end = kNever;
    if (fields[kEndField].empty() && fields[kEndDateField].empty()) return nullptr;
    return ends_.read(fields, record.time, record.end);
  }

  const char* read_time(FieldTexts& fields, Micros& time) {
    if (has_time_parts(fields)) join_time_parts(fields, scratch_);
    return times_.read(fields, line_offset_, time);
  }

  const char* read_with_patterns(std::string_view text, const char* fault, FieldTexts& fields,
                                 Micros& time) {
    for (const FieldPattern& pattern : profile_->patterns) {
      fields = no_fields_;
      if (!pattern.fill(trim(text), fields)) continue;
      fault = read_time(fields, time);
      if (fault == nullptr) break;
    }
    return fault;
  }

  void derive_fields(FieldTexts& fields) const {
    if (!fields[kTaggedMessageField].empty()) {
      const TaggedMessage tagged = split_tag(fields[kTaggedMessageField]);
      fields[kFacilityField] = tagged.program;
      fields[kMessageField] = tagged.message;
    }
    if (fields[kSeverityField].empty())
      fields[kSeverityField] = severity_of_priority(fields[kPriorityField]);
    if (fields[kFacilityField].empty()) fields[kFacilityField] = profile_->default_facility;
    if (unwraps_) fields[kMessageField] = unwrapped(fields[kFacilityField], fields[kMessageField]);
    if (fields[kLocationField].empty()) fields[kLocationField] = details_.host;
    for (const Extraction& extraction : profile_->extractions) {
      if (extraction.facility.empty() || extraction.facility == fields[kFacilityField]) {
        extraction.pattern.fill(fields[kMessageField], fields);
      }
    }
  }

  void take_other(std::string_view line, const char* fault) {
    const std::string_view text = trim(line);
    if (profile_->host_line && !details_.host_is_from_path) refuse_other_host(text);
    if (text.empty() || std::ranges::find(details_.titles, text) != details_.titles.end() ||
        layout_->is_filler(line) || (profile_->skip && profile_->skip->found_in(text))) {
      ++counts_.skipped;
    } else {
      sink_->rejected({counts_.physical_lines, line, fault});
    }
  }

  void refuse_other_host(std::string_view line) const {
    const std::string_view host = host_in_line(*profile_, line);
    if (host.empty() || details_.host.empty() || host == details_.host) return;
    throw InputError(
        fmt::format("the log of {} goes on with that of {}; give each host's as a separate file",
                    abbreviated(details_.host, 80), abbreviated(host, 80)));
  }

  void hand_over() {
    if (record_count_ != 0) sink_->records(std::span(records_).first(record_count_));
    record_count_ = 0;
  }

  void flush() {
    hand_over();
    scratch_.reset();
  }

  std::shared_ptr<const Profile> profile_;
  FileDetails details_;
  std::shared_ptr<Classifier> classifier_;
  std::unique_ptr<Layout> layout_;
  std::optional<RegularWords> regular_;
  TimeReader times_;
  EndReader ends_;
  bool expands_lists_;
  bool has_quotes_;
  bool unwraps_;
  bool derives_fields_;
  // Copying this is a few vector moves, where clearing is a slow string instruction.
  const FieldTexts no_fields_{};

  const RecordSink* sink_ = nullptr;
  ChunkCounts counts_;
  std::uint64_t line_offset_ = 0;
  std::array<ScannedLine, kLinesPerScan> lines_;
  // A line torn by NULs gives two records.
  std::array<Record, kRecordsPerBatch + 1> records_;
  std::size_t record_count_ = 0;
  // For each record that came of a host list, its location.
  std::vector<std::string> hosts_;
  RewrittenTexts scratch_;
  std::string converted_;
};

}  // namespace

std::unique_ptr<LogParser> make_parser(std::shared_ptr<const Profile> profile,
                                       const FileDetails& details,
                                       std::shared_ptr<Classifier> classifier,
                                       TimeReader::StampObserver observer) {
  std::unique_ptr<LogParser> parser = std::make_unique<ProfileParser>(
      std::move(profile), details, std::move(classifier), std::move(observer));
  return details.json_document ? make_document_parser(std::move(parser)) : std::move(parser);
}

}  // namespace rasmine::io
