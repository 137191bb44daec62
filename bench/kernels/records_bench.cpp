#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "io/logs/log_format.hpp"
#include "kernels/base/random.hpp"
#include "kernels/records/line_scanner.hpp"

namespace rasmine::io {
namespace {

constexpr int kLines = 20'000;

// Each form takes a time in seconds, a minute and second, a node, and a message.
constexpr std::string_view kBgl =
    "- {0} 2025.03.04 R{2:02}-M1-N4-C:J12-U11 2025-03-04-15.00.00.363779 R{2:02}-M1-N4-C:J12-U11 "
    "RAS KERNEL INFO {3}\n";
constexpr std::string_view kSyslog = "Mar  4 15:{1} node{2} kernel: {3}\n";
constexpr std::string_view kIsoSyslog = "2025-03-04T15:{1}.{2:06}+01:00 node{2} sshd[{2}]: {3}\n";
constexpr std::string_view kCsv = "2025-03-04 15:{1},node{2},INFO,\"{3}\"\n";
constexpr std::string_view kJournal =
    R"({{"__CURSOR":"s=0123456789abcdef0123456789abcdef;i=1","__REALTIME_TIMESTAMP":"{0}000000",)"
    R"("_BOOT_ID":"0123456789abcdef0123456789abcdef","_TRANSPORT":"kernel","PRIORITY":"6",)"
    R"("SYSLOG_IDENTIFIER":"kernel","_HOSTNAME":"node{2}","MESSAGE":"{3}"}})"
    "\n";

std::string made_up_log(std::string_view form) {
  std::string text = form == kCsv ? "time,host,level,message\n" : "";
  Random random(1);
  for (int i = 0; i < kLines; ++i) {
    const std::string message =
        i / 50 % 2 == 0
            ? fmt::format("generating core.{}", random.below(9999))
            : fmt::format("CE sym {}, at 0x{:08x}, mask 0x10", i % 32, random.below(1U << 31));
    text +=
        fmt::format(fmt::runtime(form), 1741100400 + i / 10,
                    fmt::format("{:02}:{:02}", i / 600, i / 10 % 60), random.below(64), message);
  }
  return text;
}

void scan_bgl_lines(benchmark::State& state) {
  const std::string text = made_up_log(kBgl);
  std::array<ScannedLine, 64> lines;
  for (auto _ : state) {
    for (std::string_view rest = text; !rest.empty();)
      rest.remove_prefix(scan_lines(rest, ' ', 9, lines).bytes);
  }
  state.SetItemsProcessed(state.iterations() * kLines);
  state.SetBytesProcessed(state.iterations() * std::ssize(text));
}
BENCHMARK(scan_bgl_lines);

void parse_lines(benchmark::State& state, std::string_view form, bool classifies) {
  const std::string text = made_up_log(form);
  LogFormats formats({});
  const auto parser = formats.open(formats.detect_stream("made up", text));
  const auto on_records = [&](std::span<const Record> records) {
    if (!classifies) return;
    for (const Record& record : records)
      benchmark::DoNotOptimize(parser->classifier().classify(record, 0));
  };
  const auto on_rejected = [&](const RejectedLine&) { state.SkipWithError("a line was rejected"); };
  for (auto _ : state) parser->parse({text}, {on_records, on_rejected});
  state.SetItemsProcessed(state.iterations() * kLines);
  state.SetBytesProcessed(state.iterations() * std::ssize(text));
}
BENCHMARK_CAPTURE(parse_lines, bgl, kBgl, false);
BENCHMARK_CAPTURE(parse_lines, bgl_and_classify, kBgl, true);
BENCHMARK_CAPTURE(parse_lines, syslog, kSyslog, false);
BENCHMARK_CAPTURE(parse_lines, syslog_and_classify, kSyslog, true);
BENCHMARK_CAPTURE(parse_lines, iso_syslog, kIsoSyslog, false);
BENCHMARK_CAPTURE(parse_lines, csv, kCsv, false);
BENCHMARK_CAPTURE(parse_lines, journal, kJournal, false);

}  // namespace
}  // namespace rasmine::io
