#include "kernels/predict/learning/base_learner.hpp"

#include <algorithm>
#include <cmath>

namespace rasmine::predict {
namespace {

// Sightings come in bursts, so many are needed before a type's own record outweighs the average.
constexpr double kPriorSightings = 50;

std::vector<float> lifts_of(const std::vector<FollowCounts>& by_type) {
  FollowCounts all;
  for (const FollowCounts& evidence : by_type) all += evidence;
  std::vector<float> lifts;
  if (all.followed == 0) return lifts;
  for (const FollowCounts& evidence : by_type) {
    const double followed = static_cast<double>(evidence.followed) / all.confidence();
    lifts.push_back(static_cast<float>(std::log(
        (followed + kPriorSightings) / (static_cast<double>(evidence.seen) + kPriorSightings))));
  }
  return lifts;
}

Candidates mine_candidates(const EventSets& event_sets, const Settings& settings) {
  return {mine_antecedents(event_sets, settings), event_sets, settings};
}

}  // namespace

BaseLearner::BaseLearner(const TrainingFacts& facts, const std::vector<TrainingPeriods>& sets,
                         std::size_t set, const Precursors& precursors)
    : facts_(facts),
      periods_(sets[set]),
      set_(set),
      rule_windows_(facts.settings.rule_windows()),
      candidates_(
          mine_candidates({facts.failures, precursors, sets[set].periods}, facts.settings)) {}

std::vector<Trial> BaseLearner::select_rules(const SightingCounter& counted) {
  std::vector<Trial> trials;
  for (std::size_t window = 0; window < periods_.windows.size(); ++window) {
    const Horizon horizon{facts_.settings.horizon.lead, periods_.windows[window]};
    WindowRules selection{horizon,
                          facts_.failures.chance(periods_.periods, facts_.places, horizon)};
    for (std::size_t rule_window = 0; rule_window < rule_windows_.size(); ++rule_window) {
      const std::vector<FollowCounts> evidence = counted.by_antecedent(set_, rule_window, window);
      selection.antecedents.push_back(candidates_.select(rule_window, evidence, selection.chance));
      trials.push_back({horizon, rule_window, {}});
      for (const std::uint32_t antecedent : selection.antecedents.back())
        trials.back().antecedents.push_back(frequent().antecedents[antecedent]);
    }
    selections_.push_back(std::move(selection));
  }
  return trials;
}

std::vector<BaseModel> BaseLearner::models(const SightingCounter& counted,
                                           const RuleTrials& played) const {
  const std::uint64_t failures = facts_.failures.count(periods_.periods);
  std::vector<BaseModel> models;
  for (std::size_t window = 0; window < selections_.size(); ++window) {
    const auto& [horizon, chance, antecedents] = selections_[window];
    std::vector<WindowTrial> trials;
    std::size_t best = 0;
    for (std::size_t rule_window = 0; rule_window < rule_windows_.size(); ++rule_window) {
      trials.push_back({rule_windows_[rule_window], antecedents[rule_window].size(),
                        candidates_.without_precursor(rule_window),
                        played.score(set_, window * rule_windows_.size() + rule_window, failures)});
      if (trials.back().score.f1() > trials[best].score.f1()) best = rule_window;
    }
    const std::vector<FollowCounts> by_antecedent = counted.by_antecedent(set_, best, window);
    std::vector<Rule> rules =
        candidates_.make_rules(antecedents[best], best, by_antecedent, chance);
    const std::vector<FollowCounts> by_type = counted.by_type(set_, window);
    models.push_back(
        {horizon, chance, learn_statistical(by_type, facts_.vocabulary, chance),
         RuleSet(std::move(rules), rule_windows_[best]), std::move(trials), lifts_of(by_type),
         candidates_.proven(antecedents[best], by_antecedent, chance, facts_.vocabulary.size())});
  }
  return models;
}

}  // namespace rasmine::predict
