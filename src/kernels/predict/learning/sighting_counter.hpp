#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/predict/facts.hpp"
#include "kernels/predict/learning/rules.hpp"
#include "kernels/predict/scoring/scores.hpp"

namespace rasmine::predict {

// CountsByScale how often patterns were seen and how soon a failure followed, for many training
// sets at once: each stretch of time is counted once, and added to every set that holds it.
class FollowCounter {
 public:
  // `patterns[set]` lists the patterns, below `pattern_count`, that a set wants counted. A sighting
  // falls in one of `spans` classes, and counts for its class and the later ones.
  FollowCounter(const std::vector<TrainingPeriods>& sets,
                const std::vector<std::vector<std::uint32_t>>& patterns, std::size_t pattern_count,
                std::size_t spans);

  // Starts a snapshot from which the next failure is `delay` past the lead. False if no set holds
  // it.
  bool begin(Micros time, Micros delay);

  void add(std::uint32_t pattern, std::size_t span) {
    if (!is_touched_[pattern]) touched_.push_back(pattern);
    is_touched_[pattern] = true;
    ++pending_[(pattern * spans_ + span) * delays_ + delay_];
  }

  // The counts so far. Those of several counters add up.
  std::span<std::uint64_t> counts();
  // For each of the set's patterns, in its order; `window` is an index into its windows.
  std::vector<FollowCounts> evidence(std::size_t set, std::size_t span, std::size_t window) const;

 private:
  struct SetCounts {
    // By pattern; -1 if the set does not want it.
    std::vector<std::int32_t> row_of;
    // For each of its windows, the last class of delay within it.
    std::vector<std::size_t> delays;
    // In counts_: by row, span, and then the sightings followed within each window and all.
    std::size_t begin = 0;
    std::size_t rows = 0;
  };

  void hand_out_pending();

  Membership membership_;
  std::vector<Micros> windows_;
  std::size_t spans_;
  std::size_t delays_;
  std::size_t delay_ = 0;
  std::vector<SetCounts> sets_;
  std::vector<std::uint64_t> counts_;
  std::vector<std::uint64_t> pending_;
  std::vector<std::uint8_t> is_touched_;
  std::vector<std::uint32_t> touched_;
};

// CountsByScale how often a failure followed each antecedent and each type, for many training sets
// in one pass over the snapshots with a sighting. The pass may be split among counters, whose
// counts are then summed.
class SightingCounter {
 public:
  // `frequent` is by set. `facts` and `sets` must outlive the counter.
  SightingCounter(const TrainingFacts& facts, const std::vector<TrainingPeriods>& sets,
                  const std::vector<FrequentAntecedents>& frequent);

  const AntecedentTrie& antecedents() const { return trie_; }
  void count(const Snapshot& snapshot);
  std::array<std::span<std::uint64_t>, 2> counts() {
    return {of_antecedents_.counts(), of_types_.counts()};
  }

  // In the order of the set's antecedents. The windows are indices.
  std::vector<FollowCounts> by_antecedent(std::size_t set, std::size_t rule_window,
                                          std::size_t window) const {
    return of_antecedents_.evidence(set, rule_window, window);
  }
  std::vector<FollowCounts> by_type(std::size_t set, std::size_t window) const {
    return of_types_.evidence(set, 0, window);
  }

 private:
  const TrainingFacts& facts_;
  std::vector<Micros> rule_windows_;
  AntecedentTrie trie_;
  FollowCounter of_antecedents_;
  FollowCounter of_types_;
};

}  // namespace rasmine::predict
