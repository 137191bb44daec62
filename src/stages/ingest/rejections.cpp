#include "stages/ingest/rejections.hpp"

#include <fmt/core.h>

#include <map>

#include "io/store/range_files.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::stages {
namespace {

constexpr std::size_t kLinesShown = 5;
constexpr std::size_t kLinesExamined = 10'000;
constexpr std::size_t kBytesShown = 120;

template <class Key>
Key most_frequent(const std::map<Key, std::uint64_t>& counts) {
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

}  // namespace

void review_rejections(const Context& context, const io::StorePaths& paths,
                       const io::Manifest& base, const io::Manifest& manifest, double most,
                       bool store_is_temporary) {
  const auto is_new = [&](const io::ReadRange& range) {
    return range.counts.rejected > 0 && range.rejected_file >= base.next_file;
  };
  std::map<std::uint64_t, std::uint64_t> by_source;
  std::uint64_t rejected = 0;
  for (const io::ReadRange& range : manifest.ranges) {
    if (!is_new(range)) continue;
    by_source[range.source] += range.counts.rejected;
    rejected += range.counts.rejected;
  }
  if (rejected == 0) return;

  std::size_t seen = 0;
  io::for_each_rejected(paths, manifest, is_new, [&](const io::KeptLine& line) {
    context.notice(fmt::format("{}:{}: rejected, {}: {}", line.source.path, line.line_number,
                               line.reason, printable(abbreviated(line.text, kBytesShown))));
    return ++seen < kLinesShown;
  });

  const std::uint64_t records = manifest.line_counts().records;
  const std::uint64_t lines = rejected + records - std::min(records, base.line_counts().records);
  const double share = static_cast<double>(rejected) / static_cast<double>(lines);
  if (share <= most) {
    const std::string hint =
        fmt::format("; 'rasmine export {} rejected' lists them", paths.store.string());
    context.notice("rejected lines: " + format_count(rejected) + (store_is_temporary ? "" : hint));
    return;
  }

  const std::uint64_t worst = most_frequent(by_source);
  std::map<std::string, std::uint64_t> by_reason;
  io::for_each_rejected(
      paths, manifest,
      [&](const io::ReadRange& range) { return is_new(range) && range.source == worst; },
      [&](const io::KeptLine& line) {
        ++by_reason[std::string(line.reason)];
        return ++seen < kLinesExamined;
      });
  const io::Source& source = manifest.sources[worst];
  throw InputError(fmt::format(
      "{} of {} lines ({:.1f}%) were rejected, more than --max-rejected allows ({:g}%). Most are "
      "in "
      "{}, and their usual cause is: {}. The file may mix formats, or not be in the '{}' format; "
      "name another with --profile, or raise --max-rejected",
      format_count(rejected), format_count(lines), 100 * share, 100 * most, source.path,
      most_frequent(by_reason), source.format.profile));
}

}  // namespace rasmine::stages
