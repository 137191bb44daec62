#include "stages/parse.hpp"

#include <fmt/core.h>

#include "io/files/file.hpp"
#include "io/logs/first_stamps.hpp"
#include "io/logs/log_stream.hpp"
#include "io/text/row_printer.hpp"
#include "io/text/text_input.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::stages {
namespace {

constexpr std::uint64_t kRejectedLinesShown = 5;
constexpr std::size_t kReadBytes = 64 << 10;

struct ParsedRow {
  const Record& record;
  const EventType& type;
  std::string_view message_template;

  void print(io::RowPrinter& out) const {
    out("time", Timestamp{record.time});
    out("location", record.location);
    out("job", record.job);
    out("facility", record.facility);
    out("severity", record.severity);
    out("event_id", record.event_id);
    out("message", record.message);
    out("template", message_template);
    out("type", type.name);
    out("category", type.category);
    out("fatal", type.fatal);
    out("end", Timestamp{record.end});
    out("signal", type.signal == Signal::kNone ? "" : name_of(type.signal));
  }
};

class RecordPrinter {
 public:
  RecordPrinter(const Context& context, const ParseOptions& options)
      : context_(context),
        options_(options),
        formats_(options.read),
        out_(context, stdout, io::TableFormat::kCsv, options.raw) {}

  void print_files(const std::vector<std::string>& paths) {
    // Those of pipes stay empty, since a pipe can be read only once.
    std::vector<io::FileFormat> formats(paths.size());
    std::vector<io::FileFormat*> found;
    for (std::size_t i = 0; i < paths.size(); ++i) {
      if (paths[i] == "-" || !std::filesystem::is_regular_file(paths[i])) continue;
      found.push_back(&(formats[i] = formats_.detect(paths[i])));
    }
    formats_.align_years(found);
    for (std::size_t i = 0; i < paths.size(); ++i) print_file(paths[i], formats[i]);
  }

  void finish() {
    if (records_ > 0) out_.flush();
    if (records_ + rejected_ == 0) throw InputError("the log is empty");
    if (rejected_ == 0) return;
    const std::string share =
        fmt::format("{} of {} lines could not be parsed", format_count(rejected_),
                    format_count(records_ + rejected_));
    if (static_cast<double>(rejected_) <=
        options_.max_rejected * static_cast<double>(records_ + rejected_)) {
      return context_.notice(share);
    }
    throw InputError(fmt::format(
        "{}, more than --max-rejected allows; in the first, {}. Is the --profile right?", share,
        first_reason_));
  }

 private:
  void print_file(const std::string& path, io::FileFormat format) {
    io::TextInput input(path);
    if (format.details.empty()) {
      format = formats_.detect_stream(input.name(), input.peek(io::LogFormats::kHeadBytes));
    }
    for (const std::string& notice : io::reading_notices(format)) {
      context_.notice(fmt::format("{}: {}", input.name(), notice));
    }
    io::LogStream stream(input.name(), formats_.open(format));
    const io::RecordSink sink{[&](std::span<const Record> records) {
                                for (const Record& record : records)
                                  print(record, stream.parser().classifier());
                              },
                              [&](const io::RejectedLine& line) { reject(input.name(), line); }};
    std::string buffer(kReadBytes, '\0');
    for (std::size_t count = kReadBytes; count == kReadBytes;) {
      count = input.read(buffer);
      stream.feed({buffer.data(), count}, count < kReadBytes, sink);
    }
  }

  void print(const Record& record, Classifier& classifier) {
    ++records_;
    const EventType* type = classifier.classify(record, classifier.location_class(record.location));
    if (type != nullptr) print_({record, *type, classifier.last_template()});
  }

  void reject(const std::string& name, const io::RejectedLine& line) {
    if (rejected_ == 0) first_reason_ = line.reason;
    if (rejected_++ >= kRejectedLinesShown) return;
    context_.notice(fmt::format("{}:{}: {}: {}", name, line.line_index + 1, line.reason,
                                abbreviated(line.text, 160)));
  }

  const Context& context_;
  const ParseOptions& options_;
  io::LogFormats formats_;
  io::RowPrinter out_;
  std::function<void(const ParsedRow&)> print_ =
      out_.table([this](const ParsedRow& row) { row.print(out_); }, ParsedRow{{}, {}, {}});
  std::uint64_t records_ = 0;
  std::uint64_t rejected_ = 0;
  std::string first_reason_;
};

}  // namespace

void parse(const Context& context, const ParseOptions& options) {
  const std::vector<std::string> paths = io::expand_inputs(options.logs);
  ParseOptions in_zone = options;
  in_zone.read = io::with_shown_zone(options.read, paths);
  RecordPrinter printer(context, in_zone);
  printer.print_files(paths);
  printer.finish();
}

}  // namespace rasmine::stages
