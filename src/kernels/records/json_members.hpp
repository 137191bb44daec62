#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace rasmine {

inline constexpr int kDeepestJson = 64;

struct JsonMember {
  // A list that begins with a string counts as that string, as the journal and Slurm mean it.
  // kLiteral is a number, true or false.
  enum class Kind : std::uint8_t { kString, kLiteral, kNull, kList, kObject };
  static constexpr int kNoParent = -1;

  // The index of the member whose object holds this one.
  int parent = kNoParent;
  Kind kind = Kind::kObject;
  std::string_view key;
  // A string is decoded. Other values are as written, so that a number keeps all its digits.
  std::string_view text;
  // Such a list of strings as it is written, up to its first ']'.
  std::string_view list;
};

enum class JsonFault { kNone, kMalformed, kTooDeep };

// The members of one JSON object, and of the objects within it, as a flat list.
class JsonMembers {
 public:
  JsonMembers();
  ~JsonMembers();

  // `text` is UTF-8, and may end in a comma. The members are valid until the next call.
  JsonFault read(std::string_view text);

  std::span<const JsonMember> all() const { return members_; }
  // Empty for a member of the outermost object.
  std::string_view parent_key(const JsonMember& member) const {
    return member.parent == JsonMember::kNoParent ? "" : members_[member.parent].key;
  }
  // Follows the keys down from `from`, or from the outermost object. Null if one is missing.
  const JsonMember* find(std::initializer_list<std::string_view> keys,
                         const JsonMember* from = nullptr) const;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::vector<JsonMember> members_;
};

// The records of a JSON document are the objects of a list at the top or under a certain key, or
// else the objects at the top. A document of any size is read piece by piece.
enum class JsonPlace : std::uint8_t { kOutside, kInList, kUnderKey };

struct JsonLayout {
  // Redfish's, unless another is given.
  std::string_view list_key = "Members";
  // A line outside any document is a record too, and not a program's remark to pass over.
  bool has_text_records = true;
};

struct JsonCut {
  std::size_t length = 0;
  JsonPlace place = JsonPlace::kOutside;
  // Where the text is first nested deeper than kDeepestJson, if it is.
  std::size_t too_deep_at = std::string_view::npos;
};

// Visits each whole record. Returns the last point from which reading can go on.
JsonCut cut_json_elements(std::string_view text, JsonPlace from,
                          absl::FunctionRef<void(std::string_view)> visit,
                          const JsonLayout& layout = {});

}  // namespace rasmine
