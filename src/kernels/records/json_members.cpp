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

std::size_t end_of_json_string(std::string_view text, std::size_t open) {
  for (std::size_t at = open + 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"') return at;
  }
  return text.npos;
}

bool may_part_documents(char c) {
  return is_trimmed(c) || c == ',' || c == '\x1a' || kByteOrderMark.find(c) != kByteOrderMark.npos;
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

JsonCut cut_json_elements(std::string_view text, JsonPlace from,
                          absl::FunctionRef<void(std::string_view)> visit,
                          const JsonLayout& layout) {
  JsonCut cut{0, from};
  // A place's number is the depth of its list.
  auto list_depth = static_cast<std::size_t>(from);
  std::size_t depth = list_depth;
  std::size_t record = text.npos;
  std::string_view last_string;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '{' || c == '[') {
      if (++depth > kDeepestJson) cut.too_deep_at = std::min(cut.too_deep_at, at);
      if (c == '{' && depth == list_depth + 1) record = at;
      if (c == '[' && list_depth == 0 &&
          (depth == 1 || (depth == 2 && last_string == layout.list_key))) {
        list_depth = depth;
        record = text.npos;
      }
    } else if (depth == 0) {
      if (layout.has_text_records && !may_part_documents(c)) {
        const std::size_t end = text.find('\n', at);
        if (end == text.npos) break;
        visit(text.substr(at, end - at));
        at = end;
      }
      cut = {at + 1, JsonPlace::kOutside, cut.too_deep_at};
    } else if (c == '"') {
      const std::size_t close = end_of_json_string(text, at);
      if (close == text.npos) break;
      last_string = text.substr(at + 1, close - at - 1);
      at = close;
    } else if (c == '}' || c == ']') {
      if (depth-- == list_depth) list_depth = 0;
      if (depth != list_depth) continue;
      if (record != text.npos) visit(text.substr(record, at + 1 - record));
      record = text.npos;
      last_string = {};
      cut = {at + 1, static_cast<JsonPlace>(list_depth), cut.too_deep_at};
    }
  }
  return cut;
}

}  // namespace rasmine
