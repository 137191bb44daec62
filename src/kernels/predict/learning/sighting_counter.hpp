#pragma once

#include <span>
#include <vector>

#include "kernels/predict/learning/follow_counter.hpp"

namespace rasmine::predict {

// Counts how often a failure followed each body and each type, for many training sets in one pass
// over the salient snapshots. The pass may be split among counters, whose counts are then summed.
class SightingCounter {
 public:
  // `frequent` is by set. `facts` and `sets` must outlive the counter.
  SightingCounter(const TrainingFacts& facts, const std::vector<TrainingPeriods>& sets,
                  const std::vector<FrequentBodies>& frequent);

  const BodyTrie& bodies() const { return trie_; }
  void count(const Snapshot& snapshot);
  std::array<std::span<std::uint64_t>, 2> counts() {
    return {of_bodies_.counts(), of_types_.counts()};
  }

  // In the order of the set's bodies. The windows are indices.
  std::vector<Evidence> by_body(std::size_t set, std::size_t rule_window,
                                std::size_t window) const {
    return of_bodies_.evidence(set, rule_window, window);
  }
  std::vector<Evidence> by_type(std::size_t set, std::size_t window) const {
    return of_types_.evidence(set, 0, window);
  }

 private:
  const TrainingFacts& facts_;
  std::vector<Micros> rule_windows_;
  BodyTrie trie_;
  FollowCounter of_bodies_;
  FollowCounter of_types_;
};

}  // namespace rasmine::predict
