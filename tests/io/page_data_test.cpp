#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "io/report/html_page.hpp"

namespace rasmine::io {
namespace {

TEST(PageData, HidesWhatNobodyMadeAPhraseOf) {
  const nlohmann::ordered_json figures{
      {"name", say("{} of {}", say_count(1200, "job"), Phrase("ann", "user 1"))},
      {"rows", {"/home/ann", "stacked", 7}},
      {"start", "2025-03-01T00:00:00.000000Z"},
      {"ann", 1}};
  EXPECT_EQ(page_data(figures, true), R"({"name":"1,200 jobs of user 1",)"
                                      R"("rows":["hidden","stacked",7],)"
                                      R"("start":"2025-03-01T00:00:00.000000Z"})");
  EXPECT_EQ(page_data(figures), R"({"name":"1,200 jobs of ann","rows":["/home/ann","stacked",7],)"
                                R"("start":"2025-03-01T00:00:00.000000Z","ann":1})");
}

}  // namespace
}  // namespace rasmine::io
