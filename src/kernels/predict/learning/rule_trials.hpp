#pragma once

#include <span>
#include <vector>

#include "kernels/predict/facts.hpp"
#include "kernels/predict/learning/rules.hpp"
#include "kernels/predict/scoring/scores.hpp"
#include "kernels/predict/warning/open_warnings.hpp"

namespace rasmine::predict {

// The rules of one training set, prediction window and rule-generation window.
struct Trial {
  Horizon horizon;
  // An index into Settings::rule_windows().
  std::size_t rule_window = 0;
  std::vector<Antecedent> antecedents;
  RASMINE_FIELDS(horizon, rule_window, antecedents)
};

// One bit for each trial.
using TrialBits = std::vector<std::uint64_t>;

// The trials that would warn at a snapshot, if none had a warning open.
struct FiringTrials {
  PlaceId place = kMachine;
  Micros time = 0;
  TrialBits trials;
  RASMINE_FIELDS(place, time, trials)
};

// Plays hundreds of rule sets over their training data at once. Each trial is one bit, so an
// antecedent that matches sets off all the trials that have it in a few instructions.
class RuleTrials {
 public:
  // `trials` is by set. `facts` and `sets` must outlive this.
  RuleTrials(const TrainingFacts& facts, const std::vector<TrainingPeriods>& sets,
             const std::vector<std::vector<Trial>>& trials);

  const AntecedentTrie& antecedents() const { return trie_; }
  // Null if none fires. It is valid until the next call.
  const FiringTrials* find_firing(const Snapshot& snapshot);
  // Counts the warnings that they raise.
  void play(const FiringTrials& firing, OpenWarnings& open);
  // By trial.
  std::span<const Horizon> horizons() const { return horizons_; }

  // Those of several players add up.
  std::span<std::uint64_t> counts() { return counts_; }
  Score score(std::size_t set, std::size_t trial, std::uint64_t failures) const {
    const std::size_t number = first_of_set_[set] + trial;
    return {counts_[2 * number], counts_[2 * number + 1], failures};
  }

 private:
  const TrainingFacts& facts_;
  AntecedentTrie trie_;
  // The trials of all sets are numbered in a row.
  std::vector<std::size_t> first_of_set_{0};
  std::vector<Horizon> horizons_;
  std::vector<Micros> rule_windows_;
  Membership membership_;

  // The trials whose training set holds the present time, and those of them that fire now.
  TrialBits active_;
  FiringTrials firing_;
  // By antecedent, the trials that have it as a rule; by rule window, those that look so far back.
  std::vector<TrialBits> with_antecedent_;
  std::vector<TrialBits> reaching_;

  std::size_t sweep_at_ = 0;
  // By trial: warnings, and true ones.
  std::vector<std::uint64_t> counts_;
};

}  // namespace rasmine::predict
