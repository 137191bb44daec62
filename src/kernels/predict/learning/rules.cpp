#include "kernels/predict/learning/rules.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <tuple>
#include "kernels/itemsets/fp_growth.hpp"

namespace rasmine::predict {
namespace {

bool shorter_first(const Body& left, const Body& right) {
  return left.size() != right.size() ? left.size() < right.size() : left < right;
}

// How many of the event-sets that hold a body have each Failure::detail.
using Holders = absl::flat_hash_map<std::uint32_t, std::uint64_t>;

// The fatal types that are frequent together with the body, or else the commonest.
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

// The types that open the failures after a body. Of a rule with a lift of 4, a quarter of those
// came by chance, and they are taken off first.
std::vector<std::uint32_t> foretold_types(const Openers& after_body, const Openers& all,
                                          double lift, std::uint64_t min_count) {
  const auto total = [](const Openers& openers) {
    std::uint64_t sum = 0;
    for (const auto& entry : openers) sum += entry.second;
    return sum;
  };
  const double by_chance = share(total(after_body), total(all)) / std::max(lift, 1.0);
  std::vector<std::pair<std::uint32_t, double>> ranked;
  for (const auto& [type, count] : after_body) {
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

}  // namespace

std::uint64_t support_count(double share, std::uint64_t total) {
  // The allowance keeps 28% of 25 at 7, which in floating point is a shade more.
  const double exact = share * static_cast<double>(total);
  return std::max<std::uint64_t>(static_cast<std::uint64_t>(std::ceil(exact * (1 - 1e-12))), 1);
}

FrequentBodies mine_bodies(const EventSets& event_sets, const Settings& settings) {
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
  FrequentBodies found{{}, 1};
  while (found.max_body < settings.max_body &&
         !has_more_itemsets(all, up_to(found.max_body + 1), settings.max_bodies))
    ++found.max_body;
  find_itemsets(all, up_to(found.max_body), [&](std::span<const Item> items, Support /*support*/) {
    found.bodies.emplace_back(items.begin(), items.end());
  });
  return found;
}

Candidates::Candidates(FrequentBodies frequent, EventSets event_sets, const Settings& settings)
    : frequent_(std::move(frequent)),
      event_sets_(std::move(event_sets)),
      settings_(settings),
      windows_(settings.rule_windows()),
      min_count_(support_count(settings.min_support, event_sets_.size())),
      parents_(frequent_.bodies.size()),
      holders_(windows_.size(), std::vector<std::uint64_t>(frequent_.bodies.size())),
      with_precursor_(windows_.size()) {
  std::ranges::sort(frequent_.bodies, shorter_first);
  BodyTrie trie;
  for (std::uint32_t index = 0; index < frequent_.bodies.size(); ++index) {
    const Body& body = frequent_.bodies[index];
    trie.insert(body);
    for (std::size_t left_out = 0; body.size() > 1 && left_out < body.size(); ++left_out) {
      Body parent = body;
      parent.erase(parent.begin() + static_cast<std::ptrdiff_t>(left_out));
      parents_[index].push_back(std::ranges::lower_bound(frequent_.bodies, parent, shorter_first) -
                                frequent_.bodies.begin());
    }
  }
  event_sets_.for_each([&](std::span<const Precursor> precursors, const Failure& /*failure*/) {
    trie.match(precursors, kNever,
               [&](const BodyTrie::Match& match) { ++holders_[match.age][match.body]; });
    const auto age_of = [](Precursor precursor) { return precursor.age; };
    if (!precursors.empty()) ++with_precursor_[std::ranges::min(precursors, {}, age_of).age];
  });
  std::partial_sum(with_precursor_.begin(), with_precursor_.end(), with_precursor_.begin());
  for (std::size_t window = 1; window < windows_.size(); ++window) {
    for (std::size_t body = 0; body < frequent_.bodies.size(); ++body) {
      holders_[window][body] += holders_[window - 1][body];
    }
  }
}

std::vector<std::uint32_t> Candidates::select(std::size_t window,
                                              std::span<const Evidence> evidence,
                                              double chance) const {
  std::vector<std::uint32_t> frequent;
  for (std::uint32_t body = 0; body < frequent_.bodies.size(); ++body) {
    if (holders_[window][body] >= min_count_) frequent.push_back(body);
  }
  const bool as_paper = settings_.confidence == Confidence::kEventSets;
  const std::vector<Rule> described =
      as_paper ? describe(frequent, window, {}) : std::vector<Rule>{};
  // By body: the best confidence of a rule with all or part of it.
  std::vector<double> best(frequent_.bodies.size());
  std::vector<std::uint32_t> selected;
  for (std::size_t i = 0; i < frequent.size(); ++i) {
    const std::uint32_t body = frequent[i];
    double& to_beat = best[body] = as_paper ? 0 : chance;
    for (const std::uint32_t parent : parents_[body]) to_beat = std::max(to_beat, best[parent]);
    const double confidence =
        as_paper ? described[i].event_set_confidence : evidence[body].confidence();
    const bool better =
        as_paper ? confidence > to_beat : evidence[body].beats(to_beat, frequent.size());
    if (confidence < settings_.min_confidence || !better) continue;
    to_beat = confidence;
    selected.push_back(body);
  }
  return selected;
}

std::vector<Rule> Candidates::describe(std::span<const std::uint32_t> selected, std::size_t window,
                                       std::span<const double> lifts) const {
  if (selected.empty()) return {};
  BodyTrie trie;
  for (const std::uint32_t body : selected) trie.insert(frequent_.bodies[body]);
  std::vector<Holders> holders(selected.size());
  std::vector<Openers> openers(selected.size());
  Openers all_openers;
  event_sets_.for_each([&](std::span<const Precursor> precursors, const Failure& failure) {
    ++all_openers[failure.first_type];
    trie.match(precursors, static_cast<Micros>(window), [&](const BodyTrie::Match& match) {
      ++holders[match.body][failure.detail];
      if (!lifts.empty()) ++openers[match.body][failure.first_type];
    });
  });
  std::vector<Rule> rules(selected.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    Rule& rule = rules[i];
    rule.body = frequent_.bodies[selected[i]];
    rule.head = lifts.empty() ? combine_heads(holders[i], event_sets_.failures(), min_count_)
                              : foretold_types(openers[i], all_openers, lifts[i], min_count_);
    std::uint64_t with_body = 0;
    std::uint64_t with_head = 0;
    for (const auto& [detail, count] : holders[i]) {
      const auto types = event_sets_.failures().detail_at(detail).types;
      with_body += count;
      with_head += std::ranges::find_first_of(types, rule.head) != types.end() ? count : 0;
    }
    rule.support = share(with_body, event_sets_.size());
    rule.event_set_confidence = share(with_head, with_body);
  }
  return rules;
}

std::vector<Rule> Candidates::make_rules(std::span<const std::uint32_t> selected,
                                         std::size_t window, std::span<const Evidence> evidence,
                                         double chance) const {
  std::vector<double> lifts;
  for (const std::uint32_t body : selected) {
    lifts.push_back(chance > 0 ? evidence[body].confidence() / chance : 0);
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
  trie_.match(snapshot.recent, window_, [&](const BodyTrie::Match& match) {
    const Rule* rule = &rules_[match.body];
    ++matches.count;
    if (matches.standing == nullptr || rule < matches.standing) matches.standing = rule;
    if (match.arriving && (matches.arriving == nullptr || rule < matches.arriving)) {
      matches.arriving = rule;
    }
  });
  return matches;
}

}  // namespace rasmine::predict
