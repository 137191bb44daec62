#include "io/text/record_source.hpp"

#include <gtest/gtest.h>

#include "kernels/base/error.hpp"
#include "kernels/base/random.hpp"
#include "support/scratch_folder.hpp"

namespace rasmine::io {
namespace {

std::string lines_of_any_length(Random& random, char line_end) {
  std::string text;
  for (int i = 0; i < 60; ++i) {
    text.append(random.below(i % 20 == 19 ? 40'000 : 30), static_cast<char>('a' + i % 26));
    text += line_end;
  }
  return text + (random.chance(0.5) ? "no end" : "");
}

TEST(RecordSource, GivesALineToTheRangeThatHoldsItsFirstByte) {
  const testing::ScratchFolder folder;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    Random random(seed);
    const char line_end = seed % 4 == 3 ? '\r' : '\n';
    const std::string text = lines_of_any_length(random, line_end);
    TextInput input(folder.write("text", (seed % 2 == 0 ? "\xEF\xBB\xBF" : "") + text));
    RecordSource source(input, {line_ends_of(input)});
    std::string all;
    for (std::uint64_t begin = 0, end = 0; begin < text.size(); begin = end) {
      end = begin + 1 + random.below(begin < 200 ? 3 : 3000);
      source.select(begin, end);
      while (const auto chunk = source.next(1 + random.below(100))) {
        ASSERT_EQ(chunk->offset, all.size());
        all += chunk->text;
        const std::size_t last_line = all.rfind(line_end, all.size() - 2) + 1;
        EXPECT_GE(chunk->offset, begin);
        EXPECT_TRUE(all.size() == 1 || last_line < end);
        EXPECT_EQ(source.was_unterminated(), all.back() != line_end);
      }
    }
    EXPECT_EQ(all, text);
  }
}

TEST(RecordSource, StopsAtABoundaryAndLetsALastRecordWait) {
  const testing::ScratchFolder folder;
  TextInput input(folder.write("text", "one\ntwo\nthr"));
  RecordSource source(input, {.last_record_waits = true});
  EXPECT_EQ(source.next(100, 6).value().text, "one\n");
  EXPECT_EQ(source.next(100, 6).value().text, "tw");
  EXPECT_EQ(source.next().value().text, "o\n");
  EXPECT_FALSE(source.next());
}

TEST(RecordSource, RefusesARecordOverTheLimitAndAFileThatShrank) {
  const testing::ScratchFolder folder;
  const std::string path = folder.write("text", std::string(5000, 'x') + '\n');
  TextInput input(path);
  EXPECT_THROW(RecordSource(input, {.longest_bytes = 4999}).next(100), InputError);
  EXPECT_THROW(RecordSource(path, 0, 0, 6000, 6000).next(), InputError);
}

}  // namespace
}  // namespace rasmine::io
