#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "kernels/base/random.hpp"
#include "kernels/jobs/backtest.hpp"
#include "kernels/jobs/predictor.hpp"
#include "kernels/jobs/scorecard.hpp"
#include "kernels/jobs/simulator.hpp"
#include "kernels/trees/scores.hpp"

namespace rasmine::jobs {
namespace {

TEST(JobGroups, NamesFollowTable6) {
  EXPECT_EQ(name_group("R0817-S25"), "r-s");
  EXPECT_EQ(name_group("2021+23=2044"), "+=");
  EXPECT_EQ(name_group("19971231"), "8");
  EXPECT_EQ(name_group("WeB2_Http92"), name_group("WEB23_Http2"));
  EXPECT_EQ(name_group(""), "");
}

TEST(JobGroups, PathsFollowTable7) {
  EXPECT_EQ(path_group("/home/Eddie/First01-come/Running-here27"),
            "/home/eddie/first-come/running-here");
  EXPECT_EQ(path_group("/home/Han/Why?This/Pro20+Boy22"), "/home/han/why?this/pro+boy");
}

TEST(JobGroups, AnExecutableNumberIsAnIdentity) {
  Job job;
  job.name = "123";
  job.name_is_identity = true;
  EXPECT_EQ(name_group(job), "123");
}

TEST(JobStates, AreNormalized) {
  EXPECT_EQ(normalize_state("CANCELLED by 0"), "CANCELLED");
  EXPECT_EQ(normalize_state("CANCELLED+"), "CANCELLED");
  EXPECT_EQ(normalize_state("OUT_OF_ME+"), "OUT_OF_MEMORY");
  EXPECT_EQ(normalize_state("cd"), "COMPLETED");
  EXPECT_EQ(normalize_state("Teleported"), "TELEPORTED");
  EXPECT_EQ(normalize_state("2025-01-01"), "");
}

// Few users and coarse times, so that many events share a second.
std::vector<EncodedJob> crowded_trace(std::uint64_t seed) {
  Random random(seed);
  std::vector<EncodedJob> trace(300);
  Micros now = kDay;
  for (EncodedJob& job : trace) {
    now += static_cast<Micros>(random.below(2)) * kSecond;
    job.id = random.next();
    job.user = 1 + random.below(3);
    job.submit = now;
    job.end = random.chance(0.1) ? kNever : now + static_cast<Micros>(random.below(20)) * kSecond;
    job.outcome = static_cast<JobOutcome>(random.below(3));
  }
  return trace;
}

TEST(JobHistory, KnowsJustTheJobsThatHadEnded) {
  for (const Micros delay : {Micros{0}, 5 * kSecond}) {
    const std::vector<EncodedJob> trace = crowded_trace(delay);
    History history(delay);
    for (const EncodedJob& job : trace) {
      std::uint64_t scored = 0;
      std::uint64_t failed = 0;
      for (const EncodedJob& other : trace) {
        const bool known = other.user == job.user && other.end < job.submit - delay;
        scored += known && other.is_scored();
        failed += known && other.failed();
      }
      const GroupHistory group = history.look_up(grouped(job))[kUser];
      ASSERT_EQ(group.scored, scored);
      ASSERT_EQ(group.failed, failed);
      history.add(grouped(job));
    }
  }
}

TEST(JobHistory, GoesOnFromWhereItWasSavedWhateverIsRepeated) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const std::vector<EncodedJob> trace = crowded_trace(seed);
    const Micros until = trace[150].submit;
    const Micros delay = static_cast<Micros>(seed % 2) * 7 * kSecond;
    History whole(delay);
    History first(delay);
    for (const EncodedJob& job : trace) {
      if (job.submit < until) first.add(grouped(job));
    }
    const SavedHistory saved =
        first.save(until, until + static_cast<Micros>(seed / 2) * 4 * kSecond);
    ASSERT_TRUE(saved.is_valid());
    History resumed(saved);
    for (const EncodedJob& job : trace) {
      if (job.submit >= until) {
        ASSERT_EQ(history_sample(job, resumed.look_up(grouped(job))),
                  history_sample(job, whole.look_up(grouped(job))));
      }
      whole.add(grouped(job));
      resumed.add(grouped(job));
    }
  }
}

TEST(JobHistory, ForgetsIdleGroupsAndKeepsBusyOnes) {
  SavedHistory saved;
  History history;
  EncodedJob job;
  for (std::uint64_t i = 0; i < GroupHistory::kMostInShard + 10; ++i) {
    job.user = 1 + i;
    job.submit = static_cast<Micros>(i) * kSecond;
    if (i == GroupHistory::kMostInShard / 4)
      history = History(saved = history.save(job.submit, job.submit));
    history.add(grouped(job));
  }
  EXPECT_EQ(history.look_up(grouped(job))[kUser].unfinished, 1);
  job.user = 1;
  EXPECT_EQ(history.look_up(grouped(job))[kUser].unfinished, 0);
}

TEST(JobHistory, IsTheSameWhenItsShardsAreKeptApart) {
  Random random(1);
  History whole;
  std::array<History, 2> apart;
  GroupedJob job;
  for (int i = 0; i < 6000; ++i) {
    // Two shards of each grouping, both of which overflow.
    for (std::uint64_t& key : job.keys) key = random.below(2) << 56 | (1 + random.below(500));
    job.id = random.next();
    job.submit += static_cast<Micros>(random.below(2)) * kSecond;
    job.end = job.submit + static_cast<Micros>(random.below(50)) * kSecond;
    job.outcome = static_cast<JobOutcome>(random.below(3));
    GroupHistories found;
    for (std::size_t shard = 0; shard < apart.size(); ++shard) {
      GroupedJob part = job;
      std::ranges::replace_if(
          part.keys, [&](std::uint64_t key) { return shard_of(key) != shard; }, 0);
      if (part.keys == GroupKeys{}) continue;
      const GroupHistories groups = apart[shard].look_up(part);
      apart[shard].add(part);
      for (std::size_t grouping = 0; grouping < kGroupings; ++grouping) {
        if (part.keys[grouping] != 0) found[grouping] = groups[grouping];
      }
    }
    const EncodedJob asked{.application = 1, .submit = job.submit};
    ASSERT_EQ(history_sample(asked, found), history_sample(asked, whole.look_up(job)));
    whole.add(job);
  }
  EXPECT_LE(whole.save(job.submit + 1, kNever).groups[kUser].keys.size(),
            2 * GroupHistory::kMostInShard);
}

std::vector<EncodedJob> simulated_trace() {
  std::vector<EncodedJob> trace;
  simulate_jobs({.jobs = 3000, .days = 10},
                [&](const Job& job) { trace.push_back(encode_job(job, {})); });
  return trace;
}

// By job and then by model. Each part is given only the rows that its share names.
std::vector<double> backtest(const std::vector<EncodedJob>& trace, std::size_t parts) {
  BacktestPlan plan{
      {}, {.trees = 6, .train_window = 4 * kDay}, trace[0].submit / kDay * kDay + 4 * kDay, kDay};
  for (int model = 0; model < 4; ++model)
    plan.learners.push_back({static_cast<Method>(model), ~0U});
  History history;
  std::vector<LearnerJob> jobs;
  std::vector<HistorySample> samples;
  std::vector<WindowCount> counts;
  for (const EncodedJob& job : trace) {
    const GroupHistories groups = history.look_up(grouped(job));
    history.add(grouped(job));
    jobs.emplace_back(learner_job(job)).follows_failure = groups[kUser].last_failed();
    samples.push_back(history_sample(job, groups));
    const Micros start = plan.window_of(job.submit);
    if (counts.empty() || counts.back().start != start) counts.push_back({start, 0});
    ++counts.back().jobs;
  }
  const BacktestSchedule schedule(plan, counts, parts);
  std::map<Micros, TestedWindow> windows;
  std::set<Micros> ended;
  for (std::size_t part = 0; part < parts; ++part) {
    const BacktestShare share = schedule.share(part);
    Backtest own(plan, share, [&](const WindowTask& task, TestedWindow&& window) {
      EXPECT_FALSE(ended.contains(window.start));
      if (task.ends_here) ended.insert(window.start);
      const auto [sum, is_new] = windows.try_emplace(window.start, window);
      for (std::size_t i = 0; !is_new && i < window.votes.size(); ++i)
        sum->second.votes[i] += window.votes[i];
    });
    for (std::uint64_t row = share.first_row; row < share.end_row; ++row)
      own.add(row, jobs[row], row < share.first_sampled_row ? nullptr : &samples[row]);
  }
  EXPECT_EQ(ended.size(), windows.size());
  std::vector<double> probabilities;
  for (const auto& [start, window] : windows) {
    for (std::size_t job = 0; job < window.jobs.size(); ++job) {
      for (std::size_t model = 0; model < plan.learners.size(); ++model)
        probabilities.push_back(window.probability(model, job));
    }
  }
  return probabilities;
}

TEST(JobBacktest, IsTheSameAtAnyRankCount) {
  const std::vector<EncodedJob> trace = simulated_trace();
  const std::vector<double> alone = backtest(trace, 1);
  ASSERT_FALSE(alone.empty());
  for (const std::size_t ranks : {2, 3, 7, 40}) EXPECT_EQ(backtest(trace, ranks), alone);
}

TEST(JobBacktest, SeesNothingOfAJobBeforeItEnds) {
  std::vector<EncodedJob> trace = simulated_trace();
  const std::vector<double> before = backtest(trace, 1);
  const std::size_t later_jobs = 1000;
  const Micros now = trace[trace.size() - later_jobs].submit;
  for (EncodedJob& job : trace) {
    if (job.end < now) continue;
    job.outcome = job.failed() ? JobOutcome::kSuccess : JobOutcome::kFailure;
    job.end += kHour;
    job.run_time += kHour;
  }
  const std::vector<double> after = backtest(trace, 1);
  const auto same =
      std::mismatch(before.begin(), before.end(), after.begin()).first - before.begin();
  EXPECT_GE(same, before.size() - 4 * later_jobs);
  EXPECT_LT(same, before.size());
}

TEST(JobScores, FollowThePapersEquations) {
  const FlagScores scores = Confusion{.tp = 6, .fp = 9, .tn = 81, .fn = 4}.scores();
  EXPECT_DOUBLE_EQ(scores.accuracy, 0.87);
  EXPECT_DOUBLE_EQ(scores.precision, 0.4);
  EXPECT_DOUBLE_EQ(scores.f1, 0.48);
  EXPECT_DOUBLE_EQ(scores.s1, 2 * 0.9 * 0.6 / 1.5);
  EXPECT_DOUBLE_EQ(scores.s2, 5 * 0.9 * 0.6 / 4.2);
  EXPECT_EQ(Confusion{}.scores().s1, 0);
}

TEST(JobScores, ATallyRanksAsASortDoes) {
  Random random(2);
  ProbabilityTally tally;
  std::vector<trees::ScoreCount> counts;
  for (int i = 0; i < 5000; ++i) {
    const double probability = i < 50 ? i % 2 : round_probability(random.uniform());
    const std::uint64_t failed = random.chance(0.1 + 0.8 * probability) ? 1 : 0;
    tally.add(probability, failed != 0);
    counts.push_back({probability, 1 - failed, failed});
  }
  EXPECT_EQ(tally.summary().auc, trees::area_under_roc(trees::merge_counts(counts)));
  EXPECT_EQ(tally.summary().average_precision,
            trees::average_precision(trees::merge_counts(counts)));
}

TEST(JobPredictor, NamesTheRecordThatRaisedTheRisk) {
  JobModel model;
  const std::uint16_t feature = std::size_t{kApplication} * kGroupFeatures + kLast16FailureRate;
  model.forest.trees.push_back({{1, 0, 0},
                                {feature, 0, 0},
                                {0.5, 0, 0},
                                {9000, 0, 60000},
                                std::vector<double>(kHistoryFeatures)});
  ASSERT_TRUE(model.is_valid());
  JobPredictor predictor(model);
  Job job;
  for (int i = 0; i < 9; ++i) {
    job.id = job.user = std::to_string(i);
    job.name = "wing" + job.id;
    job.submit = job.start = job.end = i * kHour;
    job.state = i == 3 ? "COMPLETED" : "FAILED";
    if (i < 8) predictor.observe(job);
  }
  const FailureRisk prediction = predictor.predict(job);
  EXPECT_TRUE(prediction.flagged);
  EXPECT_EQ(prediction.reasons,
            std::vector<std::string>{"7 of this application's last 8 jobs failed"});
}

}  // namespace
}  // namespace rasmine::jobs
