#include "fuzz.hpp"
#include "io/logs/log_stream.hpp"

namespace rasmine::fuzz {
namespace {

void read(std::string_view toml) {
  constexpr std::string_view kLog =
      "2025-03-04T10:00:00Z n1 kernel: a,b\ntime,message\n1741100767,c\n";
  io::ReadOptions options;
  options.profile = "/nowhere/fuzz.toml";
  options.profile_files[options.profile] = toml;
  io::LogFormats formats(options);
  io::LogStream stream("fuzz", formats.open(formats.detect_stream("fuzz", kLog)));
  const auto on_records = [&](std::span<const Record> records) {
    for (const Record& record : records) {
      stream.parser().classifier().classify(
          record, stream.parser().classifier().location_class(record.location));
      formats.hierarchy(options.profile).place(0, record.location);
    }
  };
  stream.feed(kLog, true, {on_records, [](const io::RejectedLine&) {}});
}

}  // namespace
}  // namespace rasmine::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return rasmine::fuzz::run(data, size, rasmine::fuzz::read);
}
