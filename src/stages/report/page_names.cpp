#include "stages/report/page_names.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "io/files/embedded_files.hpp"
#include "stages/report/wording.hpp"

namespace rasmine::stages::report {
namespace {

// Categories, levels and job states that say nothing of a site, and that no profile need name.
constexpr const char* kCommonNames =
    "cooling cpu fan firmware power software storage system unknown unresponsive "
    "blade block board cabinet chassis cluster features group island model partition pod room row "
    "switch switch2 switch3 boot_fail cancelled completed deadline failed node_fail out_of_memory "
    "preempted requeued resizing revoked special_exit timeout";

// In lower case: those, and the types, categories and levels of the built-in profiles.
std::set<std::string> built_in_names() {
  std::set<std::string> names = absl::StrSplit(kCommonNames, ' ');
  const RE2 pattern(R"re(\b(?:type|category|name) = "([^"]+)")re");
  for (const io::EmbeddedFile& profile : io::built_in_profiles()) {
    re2::StringPiece rest(profile.text.data(), profile.text.size());
    for (std::string name; RE2::FindAndConsume(&rest, pattern, &name);) {
      for (const char* level : {"Failure", "Error", "Warning", "Info"}) {
        names.insert(absl::AsciiStrToLower(absl::StrReplaceAll(name, {{"{level}", level}})));
      }
    }
  }
  return names;
}

bool is_built_in(std::string_view name) {
  static const std::set<std::string> kNames = built_in_names();
  for (const std::string_view mark : {" (fatal)", " (not fatal)"}) {
    if (name.ends_with(mark)) name.remove_suffix(mark.size());
  }
  return kNames.contains(absl::AsciiStrToLower(std::string(name)));
}

}  // namespace

Phrase private_text(std::string_view text) {
  return {excerpt(text), ""};
}

std::size_t PageNames::number_of(const std::string& kind, std::string_view name) {
  std::map<std::string, std::size_t>& numbers = numbers_[kind];
  return numbers.emplace(excerpt(name), numbers.size() + 1).first->second;
}

Phrase PageNames::alias(const Phrase& noun, std::string_view name) {
  if (name.empty()) return {};
  return {excerpt(name), noun + Phrase::own(fmt::format(" {}", number_of(noun.text(), name)))};
}

Phrase PageNames::known_or_alias(const Phrase& noun, std::string_view name) {
  return is_built_in(name) ? Phrase::own(name) : alias(noun, name);
}

Phrase PageNames::place(std::string_view level, std::string_view name) {
  return alias(Phrase(std::string(level), is_built_in(level) ? Phrase::own(level) : "place"), name);
}

Phrase PageNames::type(std::string_view name) {
  if (is_built_in(name)) return Phrase::own(name);
  const auto type = std::ranges::lower_bound(types_, name, std::less(), &EventType::name);
  const bool has_category = type != types_.end() && is_built_in(type->category);
  return alias(Phrase("type", has_category ? Phrase::own(type->category) + " message" : "message"),
               name);
}

}  // namespace rasmine::stages::report
