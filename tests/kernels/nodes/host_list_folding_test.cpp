
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <set>
#include <vector>

#include "kernels/base/random.hpp"
#include "kernels/nodes/host_list.hpp"

namespace rasmine::nodes {
namespace {

std::string folded(const std::vector<std::string>& names) {
  return fold_host_list(names);
}

TEST(HostListFolding, JoinsNumbersThatFollowEachOther) {
  EXPECT_EQ(folded({"login1", "cn07", "cn02", "cn01", "cn03", "cn02"}), "cn[01-03,07],login1");
  EXPECT_EQ(folded({"n10", "n9", "n", "n08", "12"}), "12,n,n[9,08,10]");
  EXPECT_EQ(folded({"n10", "n9"}), "n[9-10]");
  EXPECT_EQ(folded({}), "");
}

TEST(HostListFolding, LeavesOutWhatAShellOrSlurmWouldActOn) {
  for (const char* name : {"$(reboot)", "a b", "a;b", "it's", "-w", "cn[1-9]", "a,b", "ALL", "all",
                           "", "a\nb", "/etc/hosts", "a=b", "n*", "nöde"}) {
    EXPECT_EQ(folded({name, "cn1"}), "cn1") << name;
  }
}

TEST(HostListFolding, ExpandsToTheSameNames) {
  const std::vector<std::string> stems{"cn", "r1n", "gpu-", "x.y", "7", "n000000000000"};
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    std::vector<std::string> names;
    for (std::uint64_t i = random.below(300); i > 0; --i) {
      names.push_back(fmt::format("{}{:0{}}{}", stems[random.below(stems.size())],
                                  random.below(110), 1 + random.below(3),
                                  random.chance(0.1) ? "b" : ""));
    }
    std::multiset<std::string> expanded;
    ASSERT_EQ(
        expand_host_list(folded(names), [&](std::string_view name) { expanded.emplace(name); }),
        nullptr);
    const std::set<std::string> wanted(names.begin(), names.end());
    EXPECT_EQ(expanded, std::multiset(wanted.begin(), wanted.end()));
  }
}

TEST(HostListFolding, KeepsRangesWithinSlurmsLimit) {
  std::vector<std::string> names;
  for (int i = 0; i < 70'000; ++i) names.push_back(fmt::format("n{}", i));
  EXPECT_EQ(folded(names), "n[0-65535,65536-69999]");
}

}  // namespace
}  // namespace rasmine::nodes
