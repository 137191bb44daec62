#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

namespace rasmine::predict {

// One value for each event type, in the order in which they were last used. Finding one, and making
// it the latest, take constant time.
template <class Value>
class RecencyList {
 public:
  RecencyList() = default;
  // Oldest first.
  explicit RecencyList(const std::vector<Value>& values) {
    for (const Value& value : values) make_latest(value);
  }

  std::size_t size() const { return links_.size(); }

  const Value* find(std::uint32_t type) const {
    const auto found = index_.find(type);
    return found == index_.end() ? nullptr : &links_[found->second].value;
  }

  // The value of `fresh.type`, which is `fresh` if it had none. Valid until the next call.
  Value& make_latest(const Value& fresh) {
    if (latest_ != kNone && links_[latest_].value.type == fresh.type) return links_[latest_].value;
    const auto [entry, is_new] = index_.try_emplace(fresh.type, links_.size());
    if (is_new) links_.push_back({fresh});
    Link& link = links_[entry->second];
    if (link.earlier != kNone) links_[link.earlier].later = link.later;
    if (link.later != kNone) links_[link.later].earlier = link.earlier;
    link.earlier = latest_;
    link.later = kNone;
    if (latest_ != kNone) links_[latest_].later = entry->second;
    latest_ = entry->second;
    return link.value;
  }

  // Goes back from the latest, for as long as `visit` returns true.
  template <class Visit>
  void walk_back(Visit visit) const {
    for (std::uint32_t at = latest_; at != kNone && visit(links_[at].value);)
      at = links_[at].earlier;
  }

  // Oldest first.
  std::vector<Value> values() const {
    std::vector<Value> all(size());
    walk_back([next = all.rbegin()](const Value& value) mutable {
      *next++ = value;
      return true;
    });
    return all;
  }

 private:
  static constexpr std::uint32_t kNone = 0xffffffff;

  struct Link {
    Value value;
    std::uint32_t earlier = kNone;
    std::uint32_t later = kNone;
  };

  std::vector<Link> links_;
  absl::flat_hash_map<std::uint32_t, std::uint32_t> index_;
  std::uint32_t latest_ = kNone;
};

}  // namespace rasmine::predict
