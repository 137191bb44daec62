#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/jobs/job_file.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::io {
namespace {

constexpr std::size_t kRejectionsShown = 5;

void add_once(std::vector<std::string>& notices, std::string notice) {
  if (std::ranges::count(notices, notice) == 0) notices.push_back(std::move(notice));
}

}  // namespace

void JobFileSummary::reject(std::uint64_t line, std::string_view cause) {
  if (rejected++ < kRejectionsShown) rejections.push_back({line, std::string(cause)});
}

void JobFileSummary::notice(std::string_view text) {
  add_once(notices, fmt::format("{}: {}", file, text));
}

void JobFileSummary::append(const JobFileSummary& next) {
  for (const auto& [line, cause] : next.rejections) {
    if (rejections.size() < kRejectionsShown) rejections.push_back({lines + line, cause});
  }
  for (const std::string& text : next.notices) add_once(notices, text);
  if (joined_line == 0 && next.joined_line != 0) joined_line = lines + next.joined_line;
  rows += next.rows;
  steps += next.steps;
  rejected += next.rejected;
  lines += next.lines;
  stamps.merge(next.stamps);
  simulated = simulated || next.simulated;
}

void JobFileSummary::conclude(const JobReadOptions& options) {
  const auto all = static_cast<double>(rows + rejected);
  // A stray line or two does not spoil a short file.
  const bool stray = rejected <= 2 && rejected <= rows && options.max_rejected > 0;
  if (static_cast<double>(rejected) > options.max_rejected * all && !stray) refuse_rejections();
  if (rows == 0 && steps > 0) {
    notice("every row is a job step, with an id such as 12.0 or 12.batch");
  }
  if (joined_line != 0) {
    notice(fmt::format("line {} was read as the rest of the last column of the line before",
                       joined_line));
  }
}

void JobFileSummary::refuse_rejections() const {
  throw InputError(fmt::format(
      "{} of {} rows of {} cannot be read, which is past --max-rejected; the first:\n  {}",
      format_count(rejected), format_count(rejected + rows), file,
      absl::StrJoin(described_rejections(), "\n  ")));
}

std::vector<std::string> JobFileSummary::described_rejections() const {
  std::vector<std::string> described;
  described.reserve(rejections.size());
  for (const auto& [line, cause] : rejections) {
    described.push_back(fmt::format("{}:{}: {}", file, line, cause));
  }
  return described;
}

}  // namespace rasmine::io
