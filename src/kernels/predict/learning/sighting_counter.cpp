#include "kernels/predict/learning/sighting_counter.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace rasmine::predict {
namespace {

std::vector<Micros> all_windows(const std::vector<TrainingPeriods>& sets) {
  std::set<Micros> windows;
  for (const TrainingPeriods& set : sets) windows.insert(set.windows.begin(), set.windows.end());
  return {windows.begin(), windows.end()};
}

FollowCounter count_antecedents(const std::vector<TrainingPeriods>& sets,
                                const std::vector<FrequentAntecedents>& frequent,
                                std::size_t rule_windows, AntecedentTrie& trie) {
  std::vector<std::vector<std::uint32_t>> numbers(sets.size());
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for (const Antecedent& antecedent : frequent[set].antecedents)
      numbers[set].push_back(trie.insert(antecedent));
  }
  return {sets, numbers, trie.size(), rule_windows};
}

FollowCounter count_types(const std::vector<TrainingPeriods>& sets, std::size_t types) {
  std::vector<std::uint32_t> all(types);
  std::iota(all.begin(), all.end(), 0);
  return {sets, std::vector(sets.size(), all), types, 1};
}

}  // namespace

FollowCounter::FollowCounter(const std::vector<TrainingPeriods>& sets,
                             const std::vector<std::vector<std::uint32_t>>& patterns,
                             std::size_t pattern_count, std::size_t spans)
    : membership_(sets),
      windows_(all_windows(sets)),
      spans_(spans),
      delays_(windows_.size() + 1),
      sets_(sets.size()),
      pending_(pattern_count * spans * delays_),
      is_touched_(pattern_count) {
  std::size_t total = 0;
  for (std::size_t index = 0; index < sets.size(); ++index) {
    SetCounts& set = sets_[index];
    set.row_of.assign(pattern_count, -1);
    std::int32_t row = 0;
    for (const std::uint32_t pattern : patterns[index]) set.row_of[pattern] = row++;
    for (const Micros window : sets[index].windows) {
      set.delays.push_back(std::ranges::lower_bound(windows_, window) - windows_.begin());
    }
    set.delays.push_back(windows_.size());
    set.begin = total;
    set.rows = patterns[index].size();
    total += set.rows * spans * set.delays.size();
  }
  counts_.resize(total);
}

bool FollowCounter::begin(Micros time, Micros delay) {
  if (!membership_.holds_for(time)) {
    hand_out_pending();
    membership_.move_to(time);
  }
  delay_ = std::ranges::lower_bound(windows_, delay) - windows_.begin();
  return !membership_.members().empty();
}

void FollowCounter::hand_out_pending() {
  for (const std::uint32_t pattern : touched_) {
    for (std::size_t span = 0; span < spans_; ++span) {
      const std::span by_delay(&pending_[(pattern * spans_ + span) * delays_], delays_);
      std::partial_sum(by_delay.begin(), by_delay.end(), by_delay.begin());
      if (by_delay.back() == 0) continue;
      for (const std::size_t member : membership_.members()) {
        SetCounts& set = sets_[member];
        if (set.row_of[pattern] < 0) continue;
        std::size_t at = set.begin + (set.row_of[pattern] * spans_ + span) * set.delays.size();
        for (const std::size_t delay : set.delays) counts_[at++] += by_delay[delay];
      }
      std::ranges::fill(by_delay, 0);
    }
    is_touched_[pattern] = false;
  }
  touched_.clear();
}

std::span<std::uint64_t> FollowCounter::counts() {
  hand_out_pending();
  return counts_;
}

std::vector<FollowCounts> FollowCounter::evidence(std::size_t set, std::size_t span,
                                                  std::size_t window) const {
  const std::uint64_t* counts = counts_.data() + sets_[set].begin;
  const std::size_t width = sets_[set].delays.size();
  std::vector<FollowCounts> evidence(sets_[set].rows);
  for (std::size_t row = 0; row < evidence.size(); ++row) {
    for (std::size_t shorter = 0; shorter <= span; ++shorter) {
      const std::size_t at = (row * spans_ + shorter) * width;
      evidence[row] += {counts[at + width - 1], counts[at + window]};
    }
  }
  return evidence;
}

SightingCounter::SightingCounter(const TrainingFacts& facts,
                                 const std::vector<TrainingPeriods>& sets,
                                 const std::vector<FrequentAntecedents>& frequent)
    : facts_(facts),
      rule_windows_(facts.settings.rule_windows()),
      of_antecedents_(count_antecedents(sets, frequent, rule_windows_.size(), trie_)),
      of_types_(count_types(sets, facts.vocabulary.size())) {}

void SightingCounter::count(const Snapshot& snapshot) {
  const Micros cover = snapshot.time + facts_.settings.horizon.lead;
  const Micros next = facts_.failures.next_time(snapshot.place, cover);
  const Micros delay = next == kNever ? kNever : next - cover;
  if (!of_antecedents_.begin(snapshot.time, delay)) return;
  of_types_.begin(snapshot.time, delay);
  for (const RecentType& seen : snapshot.recent) {
    if (seen.fatal ? seen.first_in_failure : seen.sighted) of_types_.add(seen.type, 0);
  }
  trie_.match_sighted(snapshot.recent, rule_windows_,
                      [&](std::uint32_t antecedent, std::size_t rule_window) {
                        of_antecedents_.add(antecedent, rule_window);
                      });
}

}  // namespace rasmine::predict
