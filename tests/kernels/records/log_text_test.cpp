#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "kernels/base/random.hpp"
#include "kernels/records/json_members.hpp"
#include "kernels/records/line_scanner.hpp"

namespace rasmine {
namespace {

TEST(ListMarks, AreFoundAtAnyPlaceAndOnlyWithinTheText) {
  for (std::size_t size = 0; size < 70; ++size) {
    for (std::size_t at = 0; at < size + 2; ++at) {
      for (const char mark : {',', '['}) {
        std::string padded(size + 2, 'n');
        padded[at] = mark;
        EXPECT_EQ(has_list_marks(std::string_view(padded).substr(1, size)), at >= 1 && at <= size);
      }
    }
  }
}

nlohmann::json random_json_object(Random& random, int depth) {
  const std::vector<std::string> words{"a", "]}", "\"[", "\\", "{"};
  nlohmann::json object = nlohmann::json::object();
  for (std::uint64_t i = random.below(4); i > 0; --i) {
    nlohmann::json& value = object[words[random.below(words.size())]];
    value = words[random.below(words.size())];
    if (depth > 0 && random.below(2) == 0) value = random_json_object(random, depth - 1);
    if (random.below(3) == 0) value = nlohmann::json::array({value, 1});
  }
  return object;
}

TEST(JsonElements, AreTheSameHoweverTheTextIsCut) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    std::string text;
    std::vector<nlohmann::json> expected;
    for (int documents = 0; documents < 3; ++documents) {
      nlohmann::json list = nlohmann::json::array();
      for (std::uint64_t i = random.below(4); i > 0; --i)
        list.push_back(expected.emplace_back(random_json_object(random, 2)));
      nlohmann::json document = random_json_object(random, 2);
      const std::uint64_t shape = random.below(3);
      if (shape == 0) document["Members"] = list;
      if (shape == 1) document = list;
      for (const nlohmann::json& value : shape == 2 ? list : nlohmann::json::array({document}))
        text += value.dump(static_cast<int>(random.below(3)) - 1);
    }
    std::vector<nlohmann::json> found;
    std::size_t done = 0;
    JsonPlace place = JsonPlace::kOutside;
    for (std::size_t end = 0; end < text.size();) {
      end = std::min(text.size(), end + 1 + random.below(40));
      const JsonCut cut = cut_json_elements(
          std::string_view(text).substr(done, end - done), place,
          [&](std::string_view record) { found.push_back(nlohmann::json::parse(record)); });
      done += cut.length;
      place = cut.place;
    }
    EXPECT_EQ(found, expected) << text;
    EXPECT_EQ(done, text.size());
  }
}

}  // namespace
}  // namespace rasmine
