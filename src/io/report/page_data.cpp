#include "io/report/page_data.hpp"

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <set>

#include "io/files/embedded_files.hpp"

namespace rasmine {

// The subtype is where the anonymous form begins.
void to_json(nlohmann::ordered_json& json, const Phrase& phrase) {
  const std::string both = phrase.text() + phrase.text(true);
  json = nlohmann::ordered_json::binary(std::vector<std::uint8_t>(both.begin(), both.end()),
                                        phrase.text().size());
}

}  // namespace rasmine

namespace rasmine::io {
namespace {

std::set<std::string> words_of_scripts() {
  const RE2 pattern(R"((\w+(?:-\w+)*))");
  std::set<std::string> words;
  for (const EmbeddedFile& file : report_assets()) {
    if (!file.name.ends_with(".js")) continue;
    re2::StringPiece rest(file.text.data(), file.text.size());
    for (std::string word; RE2::FindAndConsume(&rest, pattern, &word);) words.insert(word);
  }
  return words;
}

bool is_public(const std::string& text) {
  static const std::set<std::string> kWords = words_of_scripts();
  static const RE2 kTime(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z)");
  return text.empty() || kWords.contains(text) || RE2::FullMatch(text, kTime);
}

void choose_forms(nlohmann::ordered_json& value, bool anonymous) {
  if (value.is_binary()) {
    const auto& both = value.get_binary();
    const auto middle = both.begin() + static_cast<std::ptrdiff_t>(both.subtype());
    value = anonymous ? std::string(middle, both.end()) : std::string(both.begin(), middle);
  } else if (value.is_string()) {
    if (anonymous && !is_public(value.get<std::string>())) value = "hidden";
  } else if (value.is_structured()) {
    for (auto member = value.begin(); member != value.end();) {
      if (anonymous && value.is_object() && !is_public(member.key())) {
        member = value.erase(member);
      } else {
        choose_forms(*member++, anonymous);
      }
    }
  }
}

}  // namespace

std::string page_data(const nlohmann::ordered_json& figures, bool anonymous) {
  nlohmann::ordered_json shown = figures;
  choose_forms(shown, anonymous);
  return absl::StrReplaceAll(
      shown.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace),
      {{"<", "\\u003c"}});
}

}  // namespace rasmine::io
