#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/base/phrase.hpp"
#include "kernels/base/shortlist.hpp"
#include "kernels/ranking/baselines.hpp"

namespace rasmine::ranking {

struct Entry {
  double score = 0;
  Micros latest = kLongAgo;
  std::string node;
  // At a cut of the track record, as in Outcome.
  bool fails = false;
  std::int64_t down_seconds = 0;
  std::int64_t lost_node_seconds = 0;
  // At the time of the list.
  Service service = Service::kUpOrUnknown;
  std::vector<Phrase> reasons{};

  Merit merit() const { return {score, latest}; }
  bool operator==(const Entry&) const = default;
  RASMINE_FIELDS(score, latest, node, fails, down_seconds, lost_node_seconds, service, reasons)
};

// Keeps the best `length` entries, in whatever order they come.
class Shortlist {
 public:
  explicit Shortlist(std::uint64_t length) : best_(length, comes_first) {}

  bool would_take(Merit merit, std::string_view node) const {
    const Entry* worst = best_.to_beat();
    return worst == nullptr || (merit.score >= worst->score && is_ahead(merit, node, *worst));
  }

  void offer(Entry entry) {
    if (would_take(entry.merit(), entry.node)) best_.offer(std::move(entry));
  }

  // The best first.
  std::vector<Entry> take() { return best_.take(); }

 private:
  static bool is_ahead(Merit merit, std::string_view node, const Entry& other) {
    return merit == other.merit() ? node < other.node : merit > other.merit();
  }
  static bool comes_first(const Entry& one, const Entry& other) {
    return is_ahead(one.merit(), one.node, other);
  }

  rasmine::Shortlist<Entry> best_;
};

}  // namespace rasmine::ranking
