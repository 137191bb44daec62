#include "kernels/runs/run_filter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "kernels/nodes/host_list.hpp"
#include "kernels/nodes/node_names.hpp"
#include "kernels/runs/type_key.hpp"

namespace rasmine {
namespace {

// Asks about each string of a table at most once.
class TableVerdicts {
 public:
  explicit TableVerdicts(const StringTable& table) : table_(table), verdicts_(table.size()) {}

  template <class Judge>
  bool of(std::uint32_t id, const Judge& judge) {
    std::optional<bool>& verdict = verdicts_[id];
    if (!verdict) verdict = judge(table_[id]);
    return *verdict;
  }

 private:
  const StringTable& table_;
  std::vector<std::optional<bool>> verdicts_;
};

}  // namespace

RunFilter::RunFilter(RunQuery query, LocationHierarchy hierarchy)
    : query_(std::move(query)),
      hierarchy_(std::move(hierarchy)),
      starts_{query_.since.value_or(kLongAgo), query_.until.value_or(kNever) - 1} {
  const auto add = [&](std::string_view name) {
    places_.emplace(name);
    // A full name means its node, but a part of a node means only itself.
    const std::string_view node = hierarchy_.node_of(name);
    if (name.starts_with(std::string(node) + '.')) places_.emplace(node);
    if (const nodes::NodeNames* names = hierarchy_.names()) places_.emplace(names->node(name));
  };
  for (const std::string& list : query_.locations) {
    add(list);
    if (!nodes::is_host_list(list)) continue;
    if (const char* fault = nodes::expand_host_list(list, add)) {
      throw InputError(fmt::format("{}: {}", fault, abbreviated(list, 80)));
    }
  }
}

bool RunFilter::wants_type(const EventType& type) const {
  const auto allows = [](const std::vector<std::string>& names, const std::string& name) {
    return names.empty() || std::ranges::count(names, name) > 0;
  };
  return (type.fatal || !query_.fatal_only) && allows(query_.types, type.name) &&
         allows(query_.categories, type.category);
}

bool RunFilter::wants_any(const StringTable& type_keys) const {
  for (std::size_t i = 0; i < type_keys.size(); ++i) {
    if (wants_type(type_from_key(type_keys[i]))) return true;
  }
  return false;
}

bool RunFilter::lies_in_places(std::string_view location) const {
  const auto is_asked = [&](std::string_view place) {
    return !place.empty() && places_.contains(absl::string_view(place.data(), place.size()));
  };
  for (std::size_t level = 0; level < hierarchy_.levels().size(); ++level) {
    if (is_asked(hierarchy_.place(level, location))) return true;
  }
  return is_asked(location) || is_asked(hierarchy_.node_of(location));
}

bool RunFilter::wants_location(std::string_view location) {
  constexpr std::size_t kMostKnownLocations = 1 << 18;
  if (query_.locations.empty()) return true;
  if (known_locations_.size() == kMostKnownLocations) known_locations_.clear();
  const auto [known, is_new] =
      known_locations_.try_emplace(absl::string_view(location.data(), location.size()));
  if (is_new) known->second = lies_in_places(location);
  return known->second;
}

std::vector<Piece> RunFilter::choose(const Block& block) {
  TableVerdicts types(block.types);
  TableVerdicts locations(block.locations);
  TableVerdicts messages(block.messages);
  std::vector<Piece> pieces;
  for (Piece piece : block.pieces) {
    if (!types.of(piece.type, [&](auto key) { return wants_type(type_from_key(key)); })) continue;
    if (!locations.of(piece.location, [&](auto name) { return wants_location(name); })) continue;
    if (piece.starts_run()) {
      const bool is_chosen =
          wants_start(piece.first) &&
          messages.of(piece.message, [&](auto message) { return wants_message(message); });
      piece.role = is_chosen ? Role::kEventStart : Role::kRunStart;
    }
    pieces.push_back(piece);
  }
  return pieces;
}

}  // namespace rasmine
