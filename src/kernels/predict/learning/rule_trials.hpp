#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "kernels/predict/facts.hpp"
#include "kernels/predict/learning/rules.hpp"
#include "kernels/predict/scoring/scores.hpp"

namespace rasmine::predict {

// The rules of one training set, prediction window and rule-generation window.
struct Trial {
  Horizon horizon;
  // An index into Settings::rule_windows().
  std::size_t rule_window = 0;
  std::vector<Antecedent> antecedents;
  RASMINE_FIELDS(horizon, rule_window, antecedents)
};

// Plays hundreds of rule sets over their training data at once. Each trial is one bit, so an
// antecedent that matches sets off all the trials that have it in a few instructions.
class RuleTrials {
 public:
  // `trials` is by set. `facts` and `sets` must outlive this.
  RuleTrials(const TrainingFacts& facts, const std::vector<TrainingPeriods>& sets,
             const std::vector<std::vector<Trial>>& trials);

  const AntecedentTrie& antecedents() const { return trie_; }
  // No warning stays open from one slice of the log to the next.
  void begin_slice() { open_until_.clear(); }
  void play(const Snapshot& snapshot);

  // Those of several players add up.
  std::span<std::uint64_t> counts() { return counts_; }
  Score score(std::size_t set, std::size_t trial, std::uint64_t failures) const {
    const std::size_t number = first_of_set_[set] + trial;
    return {counts_[2 * number], counts_[2 * number + 1], failures};
  }

 private:
  using TrialBits = std::vector<std::uint64_t>;

  // Fills firing_, and returns whether any trial fires.
  bool find_firing(const Snapshot& snapshot);

  const TrainingFacts& facts_;
  AntecedentTrie trie_;
  // The trials of all sets are numbered in a row.
  std::vector<std::size_t> first_of_set_{0};
  std::vector<Horizon> horizons_;
  std::vector<Micros> rule_windows_;
  Membership membership_;

  // The trials whose training set holds the present time, and those of them that fire now.
  TrialBits active_;
  TrialBits firing_;
  // By antecedent, the trials that have it as a rule; by rule window, those that look so far back.
  std::vector<TrialBits> with_antecedent_;
  std::vector<TrialBits> reaching_;

  // By place and trial.
  absl::flat_hash_map<PlaceId, std::vector<Micros>> open_until_;
  std::size_t sweep_at_ = 0;
  // By trial: warnings, and true ones.
  std::vector<std::uint64_t> counts_;
};

}  // namespace rasmine::predict
