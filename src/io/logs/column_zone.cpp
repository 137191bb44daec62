#include "io/logs/column_zone.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <map>

#include "io/text/time_zone.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

// People write CET or EST for their local time all year. Empty where a name has several meanings.
const std::map<std::string, std::string>& zones_by_abbreviation() {
  static const std::map<std::string, std::string> zones{{"cet", "Europe/Berlin"},
                                                        {"cest", "Europe/Berlin"},
                                                        {"eet", "Europe/Helsinki"},
                                                        {"eest", "Europe/Helsinki"},
                                                        {"wet", "Europe/Lisbon"},
                                                        {"est", "America/New_York"},
                                                        {"edt", "America/New_York"},
                                                        {"cdt", "America/Chicago"},
                                                        {"mst", "America/Denver"},
                                                        {"mdt", "America/Denver"},
                                                        {"pst", "America/Los_Angeles"},
                                                        {"pdt", "America/Los_Angeles"},
                                                        {"jst", "Asia/Tokyo"},
                                                        {"kst", "Asia/Seoul"},
                                                        {"aedt", "Australia/Sydney"},
                                                        {"aest", ""},
                                                        {"cst", ""},
                                                        {"bst", ""},
                                                        {"ist", ""}};
  return zones;
}

}  // namespace

void find_column_zone(const Profile& profile, const std::string& column, FileDetails& details) {
  static const RE2 kEnding(R"((?:^|[^a-z])([a-z]{3,4})(?: ?([-+])(\d\d?)(?::?(\d\d))?)?\W*$)");
  std::string word;
  std::string sign;
  std::string hours;
  std::string minutes;
  if (profile.has_own_zone ||
      !RE2::PartialMatch(absl::AsciiStrToLower(column), kEnding, &word, &sign, &hours, &minutes)) {
    return;
  }
  if (word == "utc" || word == "gmt") {
    details.zone = sign.empty() ? "UTC" : fmt::format("{}{:0>2}:{:0>2}", sign, hours, minutes);
  } else {
    const auto known = zones_by_abbreviation().find(word);
    if (known == zones_by_abbreviation().end() || profile.timezone != "UTC") return;
    if (known->second.empty()) {
      throw InputError(fmt::format(
          "the column '{}' names a zone that has several meanings; say which with --timezone",
          column));
    }
    details.zone = known->second;
  }
  if (details.zone == "UTC") return;
  details.notices.push_back(fmt::format("the column '{}' names a zone, so its times are read in {}",
                                        column, TimeZone(details.zone).label()));
}

}  // namespace rasmine::io
