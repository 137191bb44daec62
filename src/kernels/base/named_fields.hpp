#pragma once

#include <algorithm>
#include <string_view>

#include "kernels/base/fields.hpp"

namespace rasmine {

// Calls visit(name, field) for each of a struct's RASMINE_FIELDS. A last '_' only keeps a keyword
// legal, and is no part of the name.
void for_each_field(auto& row, const auto& visit) {
  row.visit_fields([&](std::string_view names, auto&... fields) {
    const auto next_name = [&] {
      const std::string_view name = names.substr(0, names.find(','));
      names.remove_prefix(std::min(names.size(), name.size() + 2));
      return name.substr(0, name.size() - (name.ends_with('_') ? 1 : 0));
    };
    (visit(next_name(), fields), ...);
  });
}

}  // namespace rasmine
