#include "kernels/records/json_members.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "kernels/records/blanks.hpp"
#include "kernels/records/pattern.hpp"

namespace rasmine {
namespace {

namespace ondemand = simdjson::ondemand;

// Without what loggers and people write although JSON forbids it: comments, and in strings raw
// control characters, unknown escapes and halves of surrogate pairs.
std::string as_strict_json(std::string_view text) {
  static const Pattern sound_escape(
      R"(^\\(?:["\\/bfnrt]|(?:u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F]|u[dD][0-7]|)"
      R"(u[0-9a-cefA-CEF][[:xdigit:]])[[:xdigit:]]{2}))");
  std::string strict;
  for (bool in_string = false; !text.empty();) {
    std::string_view taken = text.substr(0, 1);
    if (!in_string && (text.starts_with("//") || text.starts_with("/*"))) {
      const std::string_view close = text[1] == '/' ? "\n" : "*/";
      taken = text.substr(0, std::min(text.find(close, 2), text.size()) + close.size());
    } else if (in_string && static_cast<unsigned char>(text[0]) < ' ') {
      strict += fmt::format("\\u{:04x}", int{text[0]});
    } else if (!in_string || text[0] != '\\') {
      strict += taken;
      in_string ^= text[0] == '"';
    } else if (sound_escape.search(text.substr(0, 12), 0, {&taken, 1})) {
      strict += taken;
    } else if (text.starts_with("\\u")) {
      strict += "\\ufffd";
      taken = text.substr(0, std::min<std::size_t>(6, text.find('"')));
    }
    text.remove_prefix(taken.size());
  }
  return strict;
}

// Any value but an object. False if it is malformed.
bool read_json_leaf(ondemand::value value, JsonMember& member) {
  // A token runs up to the next one, so the byte after a '[' begins the first element.
  const std::string_view token = value.raw_json_token();
  member.kind = JsonMember::Kind::kString;
  if (token.starts_with('"')) return !value.get_string().get(member.text);
  if (token.starts_with('[')) {
    if (*(token.data() + token.size()) == '"') {
      member.list = {token.data(), std::strcspn(token.data(), "]")};
      return !value.at(0).get_string().get(member.text);
    }
    member.kind = JsonMember::Kind::kList;
    if (simdjson::to_json_string(value).get(member.text)) return false;
    member.text = trim(member.text);
    return true;
  }
  member.text = trim(token);
  member.kind = member.text == "null" ? JsonMember::Kind::kNull : JsonMember::Kind::kLiteral;
  return token.find_first_of(",:]}") != 0;
}

JsonFault list_json_members(simdjson::simdjson_result<ondemand::object> found, int parent,
                            int depth, std::vector<JsonMember>& members) {
  ondemand::object object;
  if (std::forward<decltype(found)>(found).get(object)) return JsonFault::kMalformed;
  if (depth > kDeepestJson) return JsonFault::kTooDeep;
  for (auto field : object) {
    const int index = static_cast<int>(members.size());
    JsonMember& member = members.emplace_back();
    member.parent = parent;
    ondemand::value value;
    if (field.unescaped_key().get(member.key) || field.value().get(value)) {
      return JsonFault::kMalformed;
    }
    if (value.raw_json_token().starts_with('{')) {
      const JsonFault fault = list_json_members(value.get_object(), index, depth + 1, members);
      if (fault != JsonFault::kNone) return fault;
    } else if (!read_json_leaf(value, member)) {
      return JsonFault::kMalformed;
    }
  }
  return JsonFault::kNone;
}

}  // namespace

struct JsonMembers::Parser {
  JsonFault parse(std::string_view text, std::vector<JsonMember>& members) {
    members.clear();
    padded.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
    ondemand::document document;
    if (parser.iterate(padded.data(), text.size(), padded.size()).get(document)) {
      return JsonFault::kMalformed;
    }
    const JsonFault fault =
        list_json_members(document.get_object(), JsonMember::kNoParent, 1, members);
    if (fault != JsonFault::kNone) return fault;
    const bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
    return at_end ? JsonFault::kNone : JsonFault::kMalformed;
  }

  ondemand::parser parser;
  std::string padded;
};

JsonMembers::JsonMembers() : parser_(std::make_unique<Parser>()) {}
JsonMembers::~JsonMembers() = default;

JsonFault JsonMembers::read(std::string_view text) {
  text = trim(text);
  if (text.ends_with(',')) text.remove_suffix(1);
  const JsonFault fault = parser_->parse(text, members_);
  return fault == JsonFault::kMalformed ? parser_->parse(as_strict_json(text), members_) : fault;
}

const JsonMember* JsonMembers::find(std::initializer_list<std::string_view> keys,
                                    const JsonMember* from) const {
  for (const std::string_view key : keys) {
    const auto parent = from == nullptr ? JsonMember::kNoParent : from - members_.data();
    // Of two members with one key, the later counts.
    const auto found = std::find_if(members_.rbegin(), members_.rend(), [&](const auto& member) {
      return member.parent == parent && member.key == key;
    });
    if (found == members_.rend()) return nullptr;
    from = &*found;
  }
  return from;
}

}  // namespace rasmine
