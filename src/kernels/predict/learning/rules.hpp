#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/predict/history/failures.hpp"
#include "kernels/predict/learning/antecedent_trie.hpp"
#include "kernels/predict/scoring/scores.hpp"
#include "kernels/predict/settings.hpp"

namespace rasmine::predict {

// A non-fatal type that was seen before a failure.
struct Precursor {
  std::uint32_t type : 24 = 0;
  // The index of the shortest rule-generation window that holds it.
  std::uint32_t age : 8 = 0;
  static constexpr bool sighted = false;
};

// What came before each failure of a log, in their order. Those of one failure are sorted by type.
struct Precursors {
  std::vector<Precursor> all;
  std::vector<std::uint64_t> begins{0};
};

// The event-sets of the failures in some periods, for every rule-generation window at once.
class EventSets {
 public:
  // `failures` and `precursors` must outlive this.
  EventSets(const Failures& failures, const Precursors& precursors, const Periods& periods)
      : list_(&failures.list()), precursors_(&precursors) {
    for (const Period& period : periods)
      size_ += failures_.emplace_back(failures.within(period)).size();
  }

  std::size_t size() const { return size_; }
  const FailureList& failures() const { return *list_; }

  // Calls visit(precursors, failure) for each.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const std::span<const Failure> failures : failures_) {
      for (const Failure& failure : failures) {
        const std::uint64_t* bounds = &precursors_->begins[&failure - list_->failures.data()];
        visit(std::span(precursors_->all).subspan(bounds[0], bounds[1] - bounds[0]), failure);
      }
    }
  }

 private:
  const FailureList* list_;
  const Precursors* precursors_;
  std::vector<std::span<const Failure>> failures_;
  std::size_t size_ = 0;
};

struct Rule {
  // The antecedent and the consequent, under the names that files and JSON give them.
  Antecedent body;
  // Likeliest first.
  std::vector<std::uint32_t> head;
  double support = 0;
  double confidence = 0;
  double event_set_confidence = 0;
  double lift = 0;
  FollowCounts evidence;
  RASMINE_FIELDS(body, head, support, confidence, event_set_confidence, lift, evidence)
};

// The fewest of `total` that make up this share, and at least one.
std::uint64_t support_count(double share, std::uint64_t total);

// The antecedents that are frequent at the longest rule-generation window, which include those of
// every shorter one.
struct FrequentAntecedents {
  std::vector<Antecedent> antecedents;
  // Below the settings' if longer antecedents were too many.
  std::uint32_t max_body = 0;

  RASMINE_FIELDS(antecedents, max_body)
};

// Lengthens the antecedents only while they fit under the settings' cap. Single types are always
// kept.
FrequentAntecedents mine_antecedents(const EventSets& event_sets, const Settings& settings);

// Makes rules from the frequent antecedents of one training set.
class Candidates {
 public:
  // `frequent` holds every subset of each of its antecedents.
  Candidates(FrequentAntecedents frequent, EventSets event_sets, const Settings& settings);

  // Shortest first.
  const FrequentAntecedents& frequent() const { return frequent_; }

  // The antecedents that make a rule at this rule-generation window: frequent, confident, and
  // clearly better than chance and than every rule with part of their antecedent. `evidence` is by
  // antecedent.
  std::vector<std::uint32_t> select(std::size_t window, std::span<const FollowCounts> evidence,
                                    double chance) const;

  // Those of them that luck does not explain, allowing for all that were tried in a log of so many
  // `types`. They are sorted. The paper's confidence allows no such test, so then all are kept.
  std::vector<Antecedent> proven(std::span<const std::uint32_t> selected,
                                 std::span<const FollowCounts> evidence, double chance,
                                 std::size_t types) const;

  // Their rules, with heads combined, most confident first.
  std::vector<Rule> make_rules(std::span<const std::uint32_t> selected, std::size_t window,
                               std::span<const FollowCounts> evidence, double chance) const;

  // The share of event-sets with no non-fatal type.
  double without_precursor(std::size_t window) const;

 private:
  // `lifts` is as `selected`. Without them the heads are the paper's.
  std::vector<Rule> describe(std::span<const std::uint32_t> selected, std::size_t window,
                             std::span<const double> lifts) const;

  FrequentAntecedents frequent_;
  EventSets event_sets_;
  Settings settings_;
  std::vector<Micros> windows_;
  std::uint64_t min_count_;
  // By antecedent: the antecedents with one type less.
  std::vector<std::vector<std::uint32_t>> parents_;
  // By window, then antecedent: the event-sets that hold it.
  std::vector<std::vector<std::uint64_t>> holders_;
  // By window: the event-sets that hold any precursor.
  std::vector<std::uint64_t> with_precursor_;
};

// Rules ready to be matched.
class RuleSet {
 public:
  RuleSet() = default;
  RuleSet(std::vector<Rule> rules, Micros window);

  const std::vector<Rule>& rules() const { return rules_; }
  Micros window() const { return window_; }

  struct Matches {
    // The most confident rule whose antecedent is present, and the same among those just completed.
    const Rule* best = nullptr;
    const Rule* best_sighted = nullptr;
    std::uint32_t count = 0;
  };
  Matches match(const Snapshot& snapshot) const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& rules_& window_;
    if constexpr (Archive::is_loading::value) *this = RuleSet(std::move(rules_), window_);
  }

 private:
  std::vector<Rule> rules_;
  Micros window_ = 0;
  AntecedentTrie trie_;
};

}  // namespace rasmine::predict
