#include "kernels/predict/learning/rule_trials.hpp"

#include <algorithm>
#include <bit>

namespace rasmine::predict {
namespace {

void set_bit(std::span<std::uint64_t> words, std::size_t bit) {
  words[bit / 64] |= std::uint64_t{1} << (bit % 64);
}

}  // namespace

RuleTrials::RuleTrials(const TrainingFacts& facts, const std::vector<TrainingPeriods>& sets,
                       const std::vector<std::vector<Trial>>& trials)
    : facts_(facts), rule_windows_(facts.settings.rule_windows()), membership_(sets) {
  for (const std::vector<Trial>& of_set : trials)
    first_of_set_.push_back(first_of_set_.back() + of_set.size());
  const TrialBits none(first_of_set_.back() / 64 + 1);
  active_ = firing_.trials = none;
  reaching_.resize(rule_windows_.size(), none);
  counts_.resize(2 * first_of_set_.back());
  for (const std::vector<Trial>& of_set : trials) {
    for (const Trial& trial : of_set) {
      for (const Antecedent& antecedent : trial.antecedents) {
        const std::uint32_t number = trie_.insert(antecedent);
        with_antecedent_.resize(trie_.size(), none);
        set_bit(with_antecedent_[number], horizons_.size());
      }
      for (std::size_t window = 0; window <= trial.rule_window; ++window)
        set_bit(reaching_[window], horizons_.size());
      horizons_.push_back(trial.horizon);
    }
  }
}

const FiringTrials* RuleTrials::find_firing(const Snapshot& snapshot) {
  if (!membership_.holds_for(snapshot.time)) {
    membership_.move_to(snapshot.time);
    std::ranges::fill(active_, 0);
    for (const std::size_t set : membership_.members()) {
      for (std::size_t trial = first_of_set_[set]; trial < first_of_set_[set + 1]; ++trial)
        set_bit(active_, trial);
    }
  }
  TrialBits& bits = firing_.trials;
  std::ranges::fill(bits, 0);
  trie_.match_sighted(snapshot.recent, rule_windows_,
                      [&](std::uint32_t antecedent, std::size_t rule_window) {
                        const TrialBits& with_antecedent = with_antecedent_[antecedent];
                        const TrialBits& reaching = reaching_[rule_window];
                        for (std::size_t word = 0; word < bits.size(); ++word) {
                          bits[word] |= with_antecedent[word] & reaching[word] & active_[word];
                        }
                      });
  firing_.place = snapshot.place;
  firing_.time = snapshot.time;
  return std::ranges::max(bits) == 0 ? nullptr : &firing_;
}

void RuleTrials::play(const FiringTrials& firing, OpenWarnings& open) {
  const Micros now = firing.time;
  if (open.raised.size() >= sweep_at_) {
    open.expire(now, horizons_);
    sweep_at_ = 2 * open.raised.size() + 64;
  }
  std::vector<Micros>& raised =
      open.raised.try_emplace(firing.place, horizons_.size(), kLongAgo).first->second;
  const Micros next = facts_.failures.next_time(firing.place, now + facts_.settings.horizon.lead);
  for (std::size_t word = 0; word < firing.trials.size(); ++word) {
    for (std::uint64_t bits = firing.trials[word]; bits != 0; bits &= bits - 1) {
      const std::size_t trial = word * 64 + std::countr_zero(bits);
      const Horizon horizon = horizons_[trial];
      if (now < raised[trial] + horizon.reach()) continue;
      const WarningOutcome outcome = outcome_of(now, next, horizon, facts_.settings.target);
      // A warning that a failure will close is backdated, so that it runs out just then.
      raised[trial] = outcome.closed - horizon.reach();
      ++counts_[2 * trial];
      counts_[2 * trial + 1] += outcome.is_true ? 1 : 0;
    }
  }
}

}  // namespace rasmine::predict
