#include <gtest/gtest.h>

#include <cmath>

#include "kernels/ranking/made_up_machine.hpp"
#include "kernels/ranking/repair_list.hpp"

namespace rasmine::ranking {
namespace {

std::vector<HazardModel> fit_all(const MadeUpMachine& made, const MachineSurvey& machine) {
  const HazardSample sample = made.sample(machine);
  std::vector<HazardModel> models;
  for (const std::uint32_t step : machine.calendar.cutoffs()) {
    models.push_back(fit_hazard(machine, sample, step));
  }
  return models;
}

std::vector<CutoffLists> lists_of(const MachineSurvey& machine,
                                  const std::vector<HazardModel>& models,
                                  std::span<const History> histories, std::uint64_t top) {
  ListMaker maker(machine, models, top);
  for (const History& history : histories) maker.add(history);
  return maker.take();
}

// Errors of kind 0 on a Sunday mean a failure in the next week, in 4 cases of 10. The other kinds
// mean nothing, and any node fails in one week of `weeks_between_failures`.
void plant_a_precursor(MadeUpMachine& made, int weeks, std::uint32_t kinds,
                       double weeks_between_failures) {
  Random random(5);
  for (History& history : made.histories) {
    history.first_seen = kLongAgo;
    for (int week = 1; week < weeks; ++week) {
      const Micros cutoff = kMonday + week * kSevenDays;
      const bool is_warned = random.chance(0.02);
      if (is_warned) history.errors.push_back({cutoff - kHour, cutoff - kHour, 1, 0});
      if (random.chance(0.5)) {
        const auto kind = static_cast<std::uint32_t>(1 + random.below(kinds - 1));
        history.errors.push_back({cutoff - kHour, cutoff - kHour, 1, kind});
      }
      if (random.chance(is_warned ? 0.4 : 1 / weeks_between_failures))
        history.downtimes.push_back({cutoff + kDay});
    }
  }
}

TEST(HazardModel, FindsOnePrecursorAmongHundredsOfTypesAndIsCalibrated) {
  MadeUpMachine made(1000, 300);
  plant_a_precursor(made, 40, 300, 200);
  const Micros now = kMonday + 40 * kSevenDays;
  const MachineSurvey machine = made.survey(Calendar({kMonday, now}, now, kSevenDays));
  const std::vector<HazardModel> models = fit_all(made, machine);
  for (const HazardModel& model : models) {
    EXPECT_LE(model.size(), 19U);
    EXPECT_EQ(std::ranges::count(model, machine.covariates.of_kind(0), &Term::covariate), 1);
  }
  std::vector<CutoffLists> cutoffs = lists_of(machine, models, made.histories, 10);
  cutoffs.pop_back();
  const TrackRecord record = score_lists(cutoffs, false);
  EXPECT_NEAR(record.rankers.at("risk").precision, 0.4, 0.07);
  EXPECT_GT(record.rankers.at("most-failures").risk_lead->caught_interval[0], 0);
  double expected = 0;
  for (const ProbabilityBin& bin : record.calibration) expected += bin.expected;
  EXPECT_NEAR(expected / static_cast<double>(record.rankers.at("risk").listed), 0.4, 0.07);
}

TEST(HazardModel, StaysCalibratedWhenItLearnsFromASampleOfTheFailures) {
  MadeUpMachine made(8000, 2);
  plant_a_precursor(made, 8, 2, 10);
  const Micros now = kMonday + 8 * kSevenDays;
  const MachineSurvey machine = made.survey(Calendar({kMonday, now}, now, kSevenDays));
  const HazardSample sample = made.sample(machine);
  ASSERT_LT(2 * sample.examples.size(), machine.risk_set.all_failing());
  const HazardModel model = fit_hazard(machine, sample, machine.calendar.steps() - 1);
  NodeState state(machine, std::vector<bool>(machine.covariates.size(), true));
  double expected = 0;
  for (const History& history : made.histories) {
    state.begin(history);
    state.advance_to(4);
    double hazard = 0;
    state.for_each_feature([&](std::uint32_t covariate, Faded value) {
      for (const Term& term : model)
        hazard += term.covariate == covariate ? total(value * term.weights) : 0;
    });
    expected += probability_of(hazard);
  }
  EXPECT_NEAR(expected / 8000, 0.02 * 0.4 + 0.98 * 0.1, 0.01);
}

TEST(ListMaker, GivesTheSameListsHoweverTheNodesAreShared) {
  MadeUpMachine made(120, 3);
  fill_at_random(made, 3, 100);
  const Micros now = kMonday + 101 * kDay;
  const MachineSurvey machine = made.survey(Calendar({kMonday, now}, now, kSevenDays));
  const std::vector<HazardModel> models = fit_all(made, machine);
  const std::vector<CutoffLists> whole = lists_of(machine, models, made.histories, 7);
  ASSERT_TRUE(whole.back().has_model);

  std::ranges::reverse(made.histories);
  const std::span<const History> all = made.histories;
  const std::vector<HazardModel> again = fit_all(made, machine);
  std::vector<CutoffLists> merged = lists_of(machine, again, all.first(33), 7);
  const std::vector<CutoffLists> others = lists_of(machine, again, all.subspan(33), 7);
  for (std::size_t cutoff = 0; cutoff < merged.size(); ++cutoff)
    merged[cutoff].merge(others[cutoff], 7);
  EXPECT_EQ(merged, whole);

  // Every node's reasons can be told, and the short list is the head of the long one.
  std::vector<RankedNode> everyone = lists_of(machine, models, all, 1000).back().lists[kRisk];
  for (const RankedNode& entry : everyone) EXPECT_FALSE(entry.reasons.empty());
  everyone.resize(7);
  EXPECT_EQ(everyone, whole.back().lists[kRisk]);
}

TEST(TrackRecord, CallsNoSureButSmallLeadAWin) {
  const auto verdict = [](std::size_t hits_of_risk, std::size_t hits_of_baseline) {
    CutoffLists cutoff;
    cutoff.has_model = true;
    cutoff.failing = 50;
    cutoff.lists[kRisk].assign(hits_of_risk, {0.1, 0, "a", true});
    cutoff.lists[kRecentFailures].assign(hits_of_baseline, {1, 0, "b", true});
    return score_lists(std::vector(6, cutoff), false).verdict;
  };
  EXPECT_TRUE(verdict(21, 20).starts_with("On this log risk is not clearly better"));
  EXPECT_TRUE(verdict(20, 21).starts_with("On this log risk is not clearly better"));
  EXPECT_TRUE(verdict(23, 20).starts_with("On this log risk has done better"));
}

TEST(TrackRecord, SaysWhenABaselineHasDoneBetter) {
  CutoffLists cutoff;
  cutoff.has_model = true;
  cutoff.failing = 2;
  cutoff.lists[kRisk] = {{0.1, 0, "a", false}};
  cutoff.lists[kRecentFailures] = {{1, 0, "b", true, 7200, 3600}};
  const TrackRecord record = score_lists(std::vector(6, cutoff), true);
  EXPECT_EQ(
      record.verdict,
      "The baseline recent-failures has done better than risk on this log: 6 hits against 0.");
  const RankerScore& score = record.rankers.at("recent-failures");
  EXPECT_EQ(score.down_hours, 12);
  EXPECT_EQ(score.node_hours_lost.value_or(0), 6);
  EXPECT_EQ(score.risk_lead->caught_interval[1], -0.5);
}

TEST(ChronicNodes, AppearByChanceOnOneMachineInTwentyAtMost) {
  EXPECT_NEAR(chance_of_as_many(3, 4, 10), 10 * (4 * 0.001 * 0.9 + 0.0001), 1e-12);
  EXPECT_GT(fewest_chronic_outages(50, 1), 50U);
  EXPECT_EQ(fewest_chronic_outages(0, 0), 1U);
  const std::uint64_t fewest = fewest_chronic_outages(300, 100);
  int alarms = 0;
  int near_misses = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Random random(seed);
    std::vector<std::uint64_t> counts(100);
    for (int outage = 0; outage < 300; ++outage) ++counts[random.below(100)];
    alarms += std::ranges::max(counts) >= fewest;
    near_misses += std::ranges::max(counts) >= fewest - 1;
  }
  EXPECT_LE(alarms, 50);
  EXPECT_GT(near_misses, 50);
}

}  // namespace
}  // namespace rasmine::ranking
