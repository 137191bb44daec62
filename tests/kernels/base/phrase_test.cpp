#include "kernels/base/phrase.hpp"

#include <gtest/gtest.h>

namespace rasmine {
namespace {

TEST(Phrase, WordsADurationInOneUnit) {
  EXPECT_EQ(say_duration(-5).text(), "0 seconds");
  EXPECT_EQ(say_duration(1).text(), "1 second");
  EXPECT_EQ(say_duration(90).text(), "1.5 minutes");
  EXPECT_EQ(say_duration(3600).text(), "1 hour");
  EXPECT_EQ(say_duration(27'000).text(), "7.5 hours");
  EXPECT_EQ(say_duration(172'800).text(), "48 hours");
  EXPECT_EQ(say_duration(1e8).text(), "1,157 days");
}

TEST(Phrase, NeverRoundsAShareToNoneOrAll) {
  EXPECT_EQ(say_share(0).text(), "0.0%");
  EXPECT_EQ(say_share(0.0004).text(), "<0.1%");
  EXPECT_EQ(say_share(0.125).text(), "12.5%");
  EXPECT_EQ(say_share(0.9996).text(), ">99.9%");
  EXPECT_EQ(say_share(1).text(), "100.0%");
  EXPECT_EQ(say_share(-0.02).text(), "-2.0%");
}

}  // namespace
}  // namespace rasmine
