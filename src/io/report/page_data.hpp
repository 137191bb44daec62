#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "kernels/base/phrase.hpp"

namespace rasmine {

// Keeps both forms of the phrase, in a kind of value that no string can be taken for.
void to_json(nlohmann::ordered_json& json, const Phrase& phrase);

}  // namespace rasmine

namespace rasmine::io {

// The figures as the page holds them: JSON with no '<', which can neither close its element nor
// open a comment. If `anonymous`, a plain string is "hidden" unless it is a time or a word of the
// page's own scripts, and a member is left out unless its key is such a word.
std::string page_data(const nlohmann::ordered_json& figures, bool anonymous = false);

}  // namespace rasmine::io
