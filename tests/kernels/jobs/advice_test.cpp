#include <gtest/gtest.h>

#include <algorithm>

#include "kernels/base/random.hpp"
#include "kernels/jobs/advice.hpp"

namespace rasmine::jobs {
namespace {

// One user's jobs of one name, which overlap in time and end in spells of one kind.
std::vector<EncodedJob> spells_of_runs(std::uint64_t seed) {
  Random random(seed);
  std::vector<EncodedJob> trace(600);
  RunEnd end = RunEnd::kCompleted;
  for (std::size_t i = 0; i < trace.size(); ++i) {
    EncodedJob& job = trace[i];
    if (random.chance(0.25)) end = static_cast<RunEnd>(1 + random.below(6));
    job.id = job.user = job.name_pattern = 1;
    job.submit = kDay + static_cast<Micros>(i) * kHour;
    job.end = job.submit + static_cast<Micros>(random.below(3)) * kHour + job.submit / kHour;
    job.run = {.seconds = static_cast<std::int32_t>(i), .end = end};
  }
  return trace;
}

AdviceRecord record_of(const std::vector<EncodedJob>& trace, Micros first_test, Micros until) {
  AdviceRecord record(first_test, until);
  RunHistory history;
  for (const EncodedJob& job : trace) {
    record.add(job, history.look_up(grouped_by_runs(job)));
    history.add(grouped_by_runs(job));
  }
  return record;
}

TEST(JobPrecedent, IsTheLastRunsThatHadEnded) {
  const std::vector<EncodedJob> trace = spells_of_runs(1);
  std::vector<EncodedJob> by_end = trace;
  std::ranges::sort(by_end, std::greater{}, &EncodedJob::end);
  RunHistory history;
  int found = 0;
  for (const EncodedJob& job : trace) {
    const std::optional<Precedent> precedent =
        find_precedent(job, history.look_up(grouped_by_runs(job)));
    history.add(grouped_by_runs(job));
    if (!precedent) continue;
    ++found;
    decltype(Precedent::runs) last;
    bool skips = false;
    for (const EncodedJob& other : by_end) {
      if (other.end >= job.submit || last.size() == precedent->runs.size()) continue;
      skips = skips || other.run.end == RunEnd::kMachine;
      if (other.run.end != RunEnd::kMachine) last.push_back(other.run);
    }
    ASSERT_TRUE(precedent->runs == last);
    ASSERT_EQ(precedent->skips_victims, skips);
    ASSERT_LT(precedent->level, kAdviceLevels);
  }
  EXPECT_GT(found, 100);
}

TEST(AdviceRecord, LearnsOnlyFromJobsThatHadEnded) {
  std::vector<EncodedJob> trace = spells_of_runs(2);
  const Micros until = trace[300].submit;
  const AdvicePrecisions before = record_of(trace, 0, until).precisions();
  for (EncodedJob& job : trace) {
    if (job.end >= until) job.run.end = RunEnd::kFailed;
  }
  EXPECT_EQ(record_of(trace, 0, until).precisions(), before);
  EXPECT_NE(record_of(trace, 0, kNever).precisions(), before);
  for (std::size_t kind = 1; kind < kAdviceKinds; ++kind) {
    EXPECT_TRUE(kind % kAdviceLevels == 0 || before[kind] >= before[kind - 1]) << kind;
  }
}

TEST(AdviceRecord, ScoresEachDayWithThePrecisionsOfItsMidnight) {
  const std::vector<EncodedJob> trace = spells_of_runs(3);
  const Micros first_test = 5 * kDay;
  RunHistory history;
  std::uint64_t messages = 0, right = 0;
  for (const EncodedJob& job : trace) {
    const auto precedent = find_precedent(job, history.look_up(grouped_by_runs(job)));
    history.add(grouped_by_runs(job));
    if (!precedent || job.submit < first_test) continue;
    if (record_of(trace, 0, job.submit / kDay * kDay).precisions()[kind_of(*precedent)] < 0.5)
      continue;
    ++messages;
    right += job.run.end == end_of(precedent->target) ? 1 : 0;
  }
  const AdviceScores scores = record_of(trace, first_test, kNever).scores(0.5);
  EXPECT_GT(messages, 20);
  EXPECT_EQ(scores.messages, messages);
  EXPECT_EQ(scores.right, right);
}

}  // namespace
}  // namespace rasmine::jobs
