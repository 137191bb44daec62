#include "io/jobs/recent_runs.hpp"

#include <fmt/core.h>

#include <sstream>

#include "io/files/file.hpp"
#include "kernels/base/error.hpp"
#include "kernels/jobs/history.hpp"

namespace rasmine::io {
namespace {

constexpr std::string_view kRecentRunsMark = "rasmine-recent-jobs ";

// The numbers of a line, in order.
template <class Visit>
void visit_numbers(jobs::GroupedJob& job, Visit visit) {
  for (std::uint64_t& key : job.keys) visit(key);
  visit(job.id);
  visit(job.submit);
  visit(job.end);
  visit(job.run.limit_minutes);
  visit(job.run.seconds);
  visit(job.run.memory_asked_mib);
  visit(job.run.exit_code);
  auto end = static_cast<unsigned>(job.run.end);
  visit(end);
  job.run.end = static_cast<jobs::RunEnd>(std::min(end, unsigned(jobs::RunEnd::kOther)));
}

}  // namespace

std::string recent_runs_text(const std::vector<jobs::Job>& jobs) {
  std::string text = fmt::format("{}1\n", kRecentRunsMark);
  for (const jobs::Job& job : jobs) {
    jobs::GroupedJob grouped = jobs::grouped_by_runs(jobs::encode_job(job, {}));
    visit_numbers(grouped, [&](auto number) { text += fmt::format("{} ", number); });
    text.back() = '\n';
  }
  return text;
}

bool is_recent_runs_file(const std::string& path) {
  return read_head(path).starts_with(kRecentRunsMark);
}

std::vector<jobs::GroupedJob> read_recent_runs(const std::string& path) {
  std::istringstream text(read_file(path));
  std::string mark;
  int version = 0;
  if (!(text >> mark >> version) || version != 1)
    throw InputError(fmt::format("{} is damaged, or was written by a newer rasmine", path));
  std::vector<jobs::GroupedJob> runs;
  while (!(text >> std::ws).eof()) {
    jobs::GroupedJob& job = runs.emplace_back();
    visit_numbers(job, [&](auto& number) { text >> number; });
    if (!text || job.submit < 0 || job.end < 0 || job.end > -kLongAgo) {
      throw InputError(fmt::format("{}:{}: the line is damaged; run 'rasmine jobs recent' again",
                                   path, runs.size() + 1));
    }
  }
  return runs;
}

}  // namespace rasmine::io
