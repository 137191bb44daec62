#include "kernels/nodes/node_questions.hpp"

#include <algorithm>

namespace rasmine::nodes {
namespace {

// The time of the first record after `index` that is `wanted`, or one after all real times.
Micros time_of_next(std::span<const NodeRecord> records, std::size_t index, const auto& wanted) {
  const auto later = records.subspan(index + 1);
  const auto found = std::ranges::find_if(later, wanted);
  return found == later.end() ? -kLongAgo : found->time;
}

}  // namespace

std::vector<Question> ask_for_signs_of_life(std::span<const NodeRecord> records, Micros run_gap) {
  std::vector<Question> questions;
  // The earliest failure that the next boot could end.
  Micros failed = kNever;
  // A crash kernel logs while it saves the dump, and that is no sign of life.
  bool saves_dump = false;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const NodeRecord& record = records[i];
    if (record.fatal && (!record.is_scheduler_failure() || failed == kNever)) failed = record.time;
    saves_dump = saves_dump || record.change == Change::kCrashKernel;
    if (record.change != Change::kBoot) continue;
    if (failed != kNever && !saves_dump && !is_quick_reboot(failed, record.time, run_gap)) {
      questions.push_back({i, {failed + kLastWords + 1, record.time - kLastWords - 1}});
    }
    failed = kNever;
    saves_dump = false;
  }
  return questions;
}

std::vector<Question> ask_for_running_jobs(std::span<const NodeRecord> records) {
  const auto settles_reboot = [](const NodeRecord& record) {
    return record.change >= Change::kResponding ||
           (record.holds() && record.change != Change::kRebootQueued);
  };
  std::vector<Question> questions;
  Micros queued_until = kLongAgo;
  Micros last_seen_empty = kLongAgo;
  for (const NodeRecord& record : records) {
    const bool is_empty = record.change == Change::kBoot || record.is_return() ||
                          (record.holds() && !record.waits_for_jobs());
    if (is_empty) last_seen_empty = record.time;
  }
  for (std::size_t i = 0; i < records.size(); ++i) {
    const NodeRecord& record = records[i];
    if (!record.waits_for_jobs() || record.time < queued_until) continue;
    Micros last = record.time + 1;
    // Unless the reboot is ASAP, which the log does not say, the node goes on taking jobs.
    if (record.change == Change::kRebootQueued) {
      queued_until = time_of_next(records, i, settles_reboot);
      last = std::max(last, queued_until - kClockSlack);
    }
    questions.push_back({i, {record.time + 1, last}, last_seen_empty < record.time});
  }
  return questions;
}

std::vector<Question> ask_for_new_jobs(std::span<const NodeRecord> records) {
  std::vector<Question> questions;
  bool is_drained = false;
  const auto settles = [&](const NodeRecord& record) {
    return record.holds() || record.change == Change::kResume ||
           (record.change == Change::kUp && !is_drained);
  };
  for (std::size_t i = 0; i < records.size(); ++i) {
    const NodeRecord& record = records[i];
    is_drained = record.is_drain() || (is_drained && record.change != Change::kResume);
    // After a kill that no DOWN follows, the node is back already, and may just lack work.
    if (record.change == Change::kKill &&
        (questions.empty() || questions.back().period.last <= record.time)) {
      const auto fails = [](const NodeRecord& next) { return next.holds() || next.fatal; };
      const Period soon{record.time + kClockSlack + 1,
                        std::min(time_of_next(records, i, fails), record.time + kOutageGap)};
      if (soon.first <= soon.last) questions.push_back({i, soon});
    }
    if (!record.holds() || record.end != kNever) continue;
    if (record.change == Change::kRebootQueued && !is_drained) continue;
    const Period period{record.time + kClockSlack + 1, time_of_next(records, i, settles)};
    if (period.first <= period.last) questions.push_back({i, period});
  }
  return questions;
}

}  // namespace rasmine::nodes
