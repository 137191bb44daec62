#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/hash.hpp"
#include "kernels/records/location_hierarchy.hpp"

namespace rasmine::predict {

// The hash of a place's name.
using PlaceId = std::uint64_t;
// Also stands for no place, as for a rack's event when the scope is the node.
inline constexpr PlaceId kMachine = 0;

inline PlaceId place_id(std::string_view name) {
  return name.empty() ? kMachine : stable_hash(name) | 1;
}

inline constexpr std::size_t kPlaceLevels = 4;

// The places that one location lies in.
struct EnclosingPlaces {
  // At the level of the scope.
  std::string name;
  PlaceId place = kMachine;
  // At the narrowest levels of the hierarchy.
  std::array<PlaceId, kPlaceLevels> levels{};
};

// Remembers the places that each location lies in.
class PlaceCache {
 public:
  // Throws InputError if `scope` is neither empty nor a level.
  PlaceCache(LocationHierarchy hierarchy, const std::string& scope)
      : hierarchy_(std::move(hierarchy)) {
    if (!scope.empty()) scope_ = hierarchy_.level(scope);
  }

  std::size_t levels() const { return std::min(hierarchy_.levels().size(), kPlaceLevels); }

  // Valid until the next call.
  const EnclosingPlaces& find(std::string_view location) {
    const auto found = entries_.find(absl::string_view(location.data(), location.size()));
    if (found != entries_.end()) return found->second;
    if (entries_.size() >= kMostEntries) entries_.clear();
    EnclosingPlaces entry;
    if (scope_) entry.name = hierarchy_.place(*scope_, location);
    entry.place = place_id(entry.name);
    for (std::size_t level = 0; level < levels(); ++level) {
      const PlaceId id = place_id(hierarchy_.place(level, location));
      entry.levels[level] = id == kMachine ? kMachine : combine_hashes(id, level);
    }
    return entries_.emplace(location, std::move(entry)).first->second;
  }

 private:
  static constexpr std::size_t kMostEntries = 200'000;

  LocationHierarchy hierarchy_;
  std::optional<std::size_t> scope_;
  absl::flat_hash_map<std::string, EnclosingPlaces> entries_;
};

// As map[key], but quicker where the key is nearly always there, since compilers inline find().
[[gnu::always_inline]] inline auto& value_at(auto& map, auto key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : map[key];
}

// Boost.Serialization knows no Abseil maps.
template <class Archive, class Key, class Value>
void serialize_map(Archive& archive, absl::flat_hash_map<Key, Value>& map) {
  std::vector<Key> keys;
  for (const auto& entry : map) keys.push_back(entry.first);
  std::ranges::sort(keys);
  archive& keys;
  for (const Key key : keys) archive& map[key];
}

}  // namespace rasmine::predict
