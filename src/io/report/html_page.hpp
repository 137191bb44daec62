#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/base/comparison.hpp"
#include "kernels/base/phrase.hpp"

namespace rasmine {

// Keeps both forms of the phrase, in a kind of value that no string can be taken for.
void to_json(nlohmann::ordered_json& json, const Phrase& phrase);

}  // namespace rasmine

namespace rasmine::io {

// The figures as the page holds them: JSON with no '<', which can neither close its element nor
// open a comment. If `anonymous`, a plain string is "hidden" unless it is a time or a word of the
// page's own scripts, and a member is left out unless its key is such a word.
std::string page_data(nlohmann::ordered_json figures, bool anonymous = false);

struct Answer {
  Phrase question;
  // A few words.
  Phrase answer;
  Phrase explanation;
  // Against the period before.
  std::optional<Standing> trend{};
};

// The top of one part of the report. It is plain HTML, so it can be read where scripts are off.
struct Verdict {
  // The key of this part's figures in the page's data.
  Phrase id;
  Phrase title;
  Phrase headline;
  Phrase source;
  bool simulated = false;
  std::vector<Answer> answers;
  // What a reader must know before trusting the answers.
  std::vector<Phrase> caveats{};
};

// For begins_like: the page of any release.
inline constexpr const char* kReportMark =
    R"((?s)<!DOCTYPE html>.*<link rel="icon" href="data:,">\n<title>\w+ failure report)";

// One self-contained page. All text, in `data` too, is escaped. This is the one place that
// chooses between the two forms of a phrase, and page_data says what becomes of other text.
std::string render_report(std::span<const Verdict> verdicts, nlohmann::ordered_json data,
                          bool anonymous);

}  // namespace rasmine::io
