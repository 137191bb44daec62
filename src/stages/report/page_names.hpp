#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "kernels/base/phrase.hpp"
#include "kernels/records/record.hpp"

namespace rasmine::stages::report {

// Text from the input that an anonymous page leaves out.
Phrase private_text(std::string_view text);

// The user's names, each with its alias. Aliases are numbered as they are first asked for, so each
// means one thing throughout the page, and none can be undone by trying likely names.
class PageNames {
 public:
  // `types` are sorted, and must outlive this.
  explicit PageNames(std::span<const EventType> types = {}) : types_(types) {}

  // "user 3"
  Phrase alias(const Phrase& noun, std::string_view name);
  Phrase node(std::string_view name) { return alias("node", name); }
  Phrase place(std::string_view level, std::string_view name);

  // These need no alias where the name is one that rasmine itself knows.
  Phrase level(std::string_view name) { return known_or_alias("level", name); }
  Phrase category(std::string_view name) { return known_or_alias("category", name); }
  Phrase job_state(std::string_view name) { return known_or_alias("state", name); }
  Phrase type(std::string_view name);

 private:
  std::size_t number_of(const std::string& kind, std::string_view name);
  Phrase known_or_alias(const Phrase& noun, std::string_view name);

  std::span<const EventType> types_;
  // By kind and name.
  std::map<std::string, std::map<std::string, std::size_t>> numbers_;
};

}  // namespace rasmine::stages::report
