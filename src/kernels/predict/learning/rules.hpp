#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/predict/learning/body_trie.hpp"
#include "kernels/predict/learning/evidence.hpp"
#include "kernels/predict/settings.hpp"

namespace rasmine::predict {

struct Rule {
  Body body;
  // Likeliest first.
  std::vector<std::uint32_t> head;
  double support = 0;
  double confidence = 0;
  double event_set_confidence = 0;
  double lift = 0;
  Evidence evidence;
  RASMINE_FIELDS(body, head, support, confidence, event_set_confidence, lift, evidence)
};

// The fewest of `total` that make up this share, and at least one.
std::uint64_t support_count(double share, std::uint64_t total);

// The bodies that are frequent at the longest rule-generation window, which include those of
// every shorter one.
struct FrequentBodies {
  std::vector<Body> bodies;
  // Below the settings' if longer bodies were too many.
  std::uint32_t max_body = 0;

  RASMINE_FIELDS(bodies, max_body)
};

// Lengthens the bodies only while they fit under the settings' cap. Single types are always kept.
FrequentBodies mine_bodies(const EventSets& event_sets, const Settings& settings);

// Makes rules from the frequent bodies of one training set.
class Candidates {
 public:
  // `frequent` holds every subset of each of its bodies.
  Candidates(FrequentBodies frequent, EventSets event_sets, const Settings& settings);

  // Shortest first.
  const FrequentBodies& frequent() const { return frequent_; }

  // The bodies that make a rule at this rule-generation window: frequent, confident, and clearly
  // better than chance and than every rule with part of their body. `evidence` is by body.
  std::vector<std::uint32_t> select(std::size_t window, std::span<const Evidence> evidence,
                                    double chance) const;

  // Those of them that luck does not explain, allowing for all that were tried in a log of so many
  // `types`. They are sorted. The paper's confidence allows no such test, so then all are kept.
  std::vector<Body> proven(std::span<const std::uint32_t> selected,
                           std::span<const Evidence> evidence, double chance,
                           std::size_t types) const;

  // Their rules, with heads combined, most confident first.
  std::vector<Rule> make_rules(std::span<const std::uint32_t> selected, std::size_t window,
                               std::span<const Evidence> evidence, double chance) const;

  // The share of event-sets with no non-fatal type.
  double without_precursor(std::size_t window) const;

 private:
  // `lifts` is as `selected`. Without them the heads are the paper's.
  std::vector<Rule> describe(std::span<const std::uint32_t> selected, std::size_t window,
                             std::span<const double> lifts) const;

  FrequentBodies frequent_;
  EventSets event_sets_;
  Settings settings_;
  std::vector<Micros> windows_;
  std::uint64_t min_count_;
  // By body: the bodies with one type less.
  std::vector<std::vector<std::uint32_t>> parents_;
  // By window, then body: the event-sets that hold it.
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
    // The most confident rule whose body is present, and the same among those just completed.
    const Rule* standing = nullptr;
    const Rule* arriving = nullptr;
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
  BodyTrie trie_;
};

}  // namespace rasmine::predict
