#include "kernels/predict/learning/rules.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "kernels/itemsets/fp_growth.hpp"

namespace rasmine::predict {
namespace {

bool shorter_first(const Antecedent& left, const Antecedent& right) {
  return left.size() != right.size() ? left.size() < right.size() : left < right;
}

// How many of the event-sets that hold an antecedent have each Failure::detail.
using Holders = absl::flat_hash_map<std::uint32_t, std::uint64_t>;

// The fatal types that are frequent together with the antecedent, or else the commonest.
std::vector<std::uint32_t> combine_heads(const Holders& holders, const FailureList& failures,
                                         std::uint64_t min_count) {
  std::map<std::uint32_t, std::uint64_t> counts;
  for (const auto& [detail, count] : holders) {
    for (const std::uint64_t type : failures.detail_at(detail).types) counts[type] += count;
  }
  std::vector<std::pair<std::uint32_t, std::uint64_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second; });
  std::vector<std::uint32_t> head;
  for (const auto& [type, count] : ranked) {
    if (head.empty() || count >= min_count) head.push_back(type);
  }
  return head;
}

// By the type that opens a failure: its number of event-sets.
using Openers = std::map<std::uint32_t, std::uint64_t>;

// The types that open the failures after an antecedent. Of a rule with a lift of 4, a quarter of
// those came by chance, and they are taken off first.
std::vector<std::uint32_t> foretold_types(const Openers& after_antecedent, const Openers& all,
                                          double lift, std::uint64_t min_count) {
  const auto total = [](const Openers& openers) {
    std::uint64_t sum = 0;
    for (const auto& entry : openers) sum += entry.second;
    return sum;
  };
  const double by_chance = share(total(after_antecedent), total(all)) / std::max(lift, 1.0);
  std::vector<std::pair<std::uint32_t, double>> ranked;
  for (const auto& [type, count] : after_antecedent) {
    ranked.emplace_back(type,
                        static_cast<double>(count) - by_chance * static_cast<double>(all.at(type)));
  }
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second; });
  std::vector<std::uint32_t> head;
  for (const auto& [type, count] : ranked) {
    if (head.empty() || count >= static_cast<double>(min_count)) head.push_back(type);
  }
  return head;
}

// That a log with nothing to foretell its failures gives any proven rule.
constexpr double kFalseRuleChance = 0.05;
constexpr std::uint64_t kFewestFailuresOfProof = 2;

// By Chernoff's bound, luck gives a share so far above `expected` with a probability of at most
// exp(-result). Unlike standard deviations, that also holds where failures are rare.
double surprise(double trials, double observed, double expected) {
  if (observed <= expected) return 0;
  const auto term = [](double p, double q) { return p > 0 ? p * std::log(p / q) : 0; };
  return trials * (term(observed, expected) + term(1 - observed, 1 - expected));
}

}  // namespace

std::uint64_t support_count(double share, std::uint64_t total) {
  // The allowance keeps 28% of 25 at 7, which in floating point is a shade more.
  const double exact = share * static_cast<double>(total);
  return std::max<std::uint64_t>(static_cast<std::uint64_t>(std::ceil(exact * (1 - 1e-12))), 1);
}

FrequentAntecedents mine_antecedents(const EventSets& event_sets, const Settings& settings) {
  Transactions all;
  // Routine lines make most event-sets alike.
  absl::flat_hash_map<WideHash, std::size_t> known;
  event_sets.for_each([&](std::span<const Precursor> precursors, const Failure& /*failure*/) {
    if (precursors.empty()) return;
    const std::size_t begin = all.items.size();
    for (const Precursor& precursor : precursors) all.items.push_back(precursor.type);
    const WideHash hash = wide_hash(
        {reinterpret_cast<const char*>(&all.items[begin]), precursors.size() * sizeof(Item)});
    const auto [entry, is_new] = known.try_emplace(hash, all.size());
    if (is_new) return all.end_set(1);
    all.items.resize(begin);
    ++all.weights[entry->second];
  });
  const auto up_to = [&](std::uint32_t length) {
    return MiningOptions{support_count(settings.min_support, event_sets.size()), length};
  };
  FrequentAntecedents found{{}, 1};
  while (found.max_body < settings.max_body &&
         !has_more_itemsets(all, up_to(found.max_body + 1), settings.max_bodies))
    ++found.max_body;
  find_itemsets(all, up_to(found.max_body), [&](std::span<const Item> items, Support /*support*/) {
    found.antecedents.emplace_back(items.begin(), items.end());
  });
  return found;
}

Candidates::Candidates(FrequentAntecedents frequent, EventSets event_sets, const Settings& settings)
    : frequent_(std::move(frequent)),
      event_sets_(std::move(event_sets)),
      settings_(settings),
      windows_(settings.rule_windows()),
      min_count_(support_count(settings.min_support, event_sets_.size())),
      parents_(frequent_.antecedents.size()),
      holders_(windows_.size(), std::vector<std::uint64_t>(frequent_.antecedents.size())),
      with_precursor_(windows_.size()) {
  std::ranges::sort(frequent_.antecedents, shorter_first);
  AntecedentTrie trie;
  for (std::uint32_t index = 0; index < frequent_.antecedents.size(); ++index) {
    const Antecedent& antecedent = frequent_.antecedents[index];
    trie.insert(antecedent);
    for (std::size_t left_out = 0; antecedent.size() > 1 && left_out < antecedent.size();
         ++left_out) {
      Antecedent parent = antecedent;
      parent.erase(parent.begin() + static_cast<std::ptrdiff_t>(left_out));
      parents_[index].push_back(
          std::ranges::lower_bound(frequent_.antecedents, parent, shorter_first) -
          frequent_.antecedents.begin());
    }
  }
  event_sets_.for_each([&](std::span<const Precursor> precursors, const Failure& /*failure*/) {
    trie.match(precursors, kNever, [&](const AntecedentTrie::Match& match) {
      ++holders_[match.age][match.antecedent];
    });
    const auto age_of = [](Precursor precursor) { return precursor.age; };
    if (!precursors.empty()) ++with_precursor_[std::ranges::min(precursors, {}, age_of).age];
  });
  std::partial_sum(with_precursor_.begin(), with_precursor_.end(), with_precursor_.begin());
  for (std::size_t window = 1; window < windows_.size(); ++window) {
    for (std::size_t antecedent = 0; antecedent < frequent_.antecedents.size(); ++antecedent) {
      holders_[window][antecedent] += holders_[window - 1][antecedent];
    }
  }
}

std::vector<std::uint32_t> Candidates::select(std::size_t window,
                                              std::span<const FollowCounts> evidence,
                                              double chance) const {
  std::vector<std::uint32_t> frequent;
  for (std::uint32_t antecedent = 0; antecedent < frequent_.antecedents.size(); ++antecedent) {
    if (holders_[window][antecedent] >= min_count_) frequent.push_back(antecedent);
  }
  const bool as_paper = settings_.confidence == Confidence::kEventSets;
  const std::vector<Rule> described =
      as_paper ? describe(frequent, window, {}) : std::vector<Rule>{};
  // By antecedent: the best confidence of a rule with all or part of it.
  std::vector<double> best(frequent_.antecedents.size());
  std::vector<std::uint32_t> selected;
  for (std::size_t i = 0; i < frequent.size(); ++i) {
    const std::uint32_t antecedent = frequent[i];
    double& to_beat = best[antecedent] = as_paper ? 0 : chance;
    for (const std::uint32_t parent : parents_[antecedent])
      to_beat = std::max(to_beat, best[parent]);
    const double confidence =
        as_paper ? described[i].event_set_confidence : evidence[antecedent].confidence();
    const bool better =
        as_paper ? confidence > to_beat : evidence[antecedent].beats(to_beat, frequent.size());
    if (confidence < settings_.min_confidence || !better) continue;
    to_beat = confidence;
    selected.push_back(antecedent);
  }
  return selected;
}

std::vector<Rule> Candidates::describe(std::span<const std::uint32_t> selected, std::size_t window,
                                       std::span<const double> lifts) const {
  if (selected.empty()) return {};
  AntecedentTrie trie;
  for (const std::uint32_t antecedent : selected) trie.insert(frequent_.antecedents[antecedent]);
  std::vector<Holders> holders(selected.size());
  std::vector<Openers> openers(selected.size());
  Openers all_openers;
  event_sets_.for_each([&](std::span<const Precursor> precursors, const Failure& failure) {
    ++all_openers[failure.first_type];
    trie.match(precursors, static_cast<Micros>(window), [&](const AntecedentTrie::Match& match) {
      ++holders[match.antecedent][failure.detail];
      if (!lifts.empty()) ++openers[match.antecedent][failure.first_type];
    });
  });
  std::vector<Rule> rules(selected.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    Rule& rule = rules[i];
    rule.body = frequent_.antecedents[selected[i]];
    rule.head = lifts.empty() ? combine_heads(holders[i], event_sets_.failures(), min_count_)
                              : foretold_types(openers[i], all_openers, lifts[i], min_count_);
    std::uint64_t with_antecedent = 0;
    std::uint64_t with_head = 0;
    for (const auto& [detail, count] : holders[i]) {
      const auto types = event_sets_.failures().detail_at(detail).types;
      with_antecedent += count;
      with_head += std::ranges::find_first_of(types, rule.head) != types.end() ? count : 0;
    }
    rule.support = share(with_antecedent, event_sets_.size());
    rule.event_set_confidence = share(with_head, with_antecedent);
  }
  return rules;
}

std::vector<Rule> Candidates::make_rules(std::span<const std::uint32_t> selected,
                                         std::size_t window, std::span<const FollowCounts> evidence,
                                         double chance) const {
  std::vector<double> lifts;
  for (const std::uint32_t antecedent : selected) {
    lifts.push_back(chance > 0 ? evidence[antecedent].confidence() / chance : 0);
  }
  const bool as_paper = settings_.confidence == Confidence::kEventSets;
  std::vector<Rule> rules = describe(selected, window, as_paper ? std::vector<double>() : lifts);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    Rule& rule = rules[i];
    rule.evidence = evidence[selected[i]];
    rule.confidence = as_paper ? rule.event_set_confidence : rule.evidence.confidence();
    rule.lift = lifts[i];
  }
  std::ranges::stable_sort(rules, std::greater{}, [](const Rule& rule) {
    return std::pair(rule.confidence, rule.support);
  });
  return rules;
}

double Candidates::without_precursor(std::size_t window) const {
  return share(event_sets_.size() - with_precursor_[window], event_sets_.size());
}

RuleSet::RuleSet(std::vector<Rule> rules, Micros window)
    : rules_(std::move(rules)), window_(window) {
  for (const Rule& rule : rules_) trie_.insert(rule.body);
}

RuleSet::Matches RuleSet::match(const Snapshot& snapshot) const {
  Matches matches;
  trie_.match(snapshot.recent, window_, [&](const AntecedentTrie::Match& match) {
    const Rule* rule = &rules_[match.antecedent];
    ++matches.count;
    if (matches.best == nullptr || rule < matches.best) matches.best = rule;
    if (match.sighted && (matches.best_sighted == nullptr || rule < matches.best_sighted)) {
      matches.best_sighted = rule;
    }
  });
  return matches;
}

std::vector<Antecedent> Candidates::proven(std::span<const std::uint32_t> selected,
                                           std::span<const FollowCounts> evidence, double chance,
                                           std::size_t types) const {
  // By antecedent: the best of chance and the confidence of any part of it.
  std::vector<double> to_beat(frequent_.antecedents.size(), chance);
  for (std::size_t antecedent = 0; antecedent < to_beat.size(); ++antecedent) {
    for (const std::uint32_t parent : parents_[antecedent]) {
      to_beat[antecedent] =
          std::max({to_beat[antecedent], to_beat[parent], evidence[parent].confidence()});
    }
  }
  // A type that came before no failure was tried too.
  const auto tries = static_cast<double>(frequent_.antecedents.size() + types);
  const auto is_proven = [&](std::uint32_t antecedent) {
    // A burst of sightings before one failure is one piece of evidence.
    const std::uint64_t failures =
        std::min(evidence[antecedent].followed, holders_.back()[antecedent]);
    if (failures < kFewestFailuresOfProof) return false;
    const double confidence = evidence[antecedent].confidence();
    return surprise(static_cast<double>(failures) / confidence, confidence, to_beat[antecedent]) >
           std::log(tries / kFalseRuleChance);
  };
  std::vector<Antecedent> antecedents;
  for (const std::uint32_t antecedent : selected) {
    if (settings_.confidence == Confidence::kEventSets || is_proven(antecedent)) {
      antecedents.push_back(frequent_.antecedents[antecedent]);
    }
  }
  std::ranges::sort(antecedents);
  return antecedents;
}

}  // namespace rasmine::predict
