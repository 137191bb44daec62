#include "fuzz.hpp"
#include "io/logs/log_stream.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::fuzz {
namespace {

std::string records_of(io::LogFormats& formats, const io::FileFormat& format, std::string_view text,
                       std::size_t piece) {
  io::LogStream stream("fuzz", formats.open(format));
  std::string all;
  const auto on_records = [&](std::span<const Record> records) {
    for (const Record& record : records) {
      const EventType* type = stream.parser().classifier().classify(
          record, stream.parser().classifier().location_class(record.location));
      require(record.end >= record.time);
      if (type == nullptr) continue;
      require(type->name.find_first_of("\t\n") == std::string::npos);
      all += format_time(record.time);
      for (const std::string_view field :
           {record.location, record.job, record.message, std::string_view(type->name)}) {
        require(is_utf8(field) && field.find('\0') == field.npos);
        all.append(field).push_back('|');
      }
    }
  };
  const io::RecordSink sink{on_records, [](const io::RejectedLine&) {}};
  for (std::size_t at = 0; at < text.size(); at += piece)
    stream.feed(text.substr(at, piece), false, sink);
  stream.feed({}, true, sink);
  return all;
}

// However the text is cut, it gives the same records.
void read(std::string_view text) {
  static io::LogFormats formats(
      {.profile = {}, .fatal_patterns = {"panic"}, .timezone = "Europe/Berlin", .year = 2024});
  const io::FileFormat format = formats.detect(as_file(text));
  require(records_of(formats, format, text, text.size()) == records_of(formats, format, text, 37));
}

}  // namespace
}  // namespace rasmine::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return rasmine::fuzz::run(data, size, rasmine::fuzz::read);
}
