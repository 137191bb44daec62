#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "kernels/nodes/duplicate_filter.hpp"
#include "kernels/nodes/host_cache.hpp"
#include "kernels/nodes/host_list.hpp"
#include "kernels/nodes/mass_failures.hpp"
#include "kernels/nodes/node_history.hpp"
#include "kernels/nodes/observation.hpp"
#include "kernels/nodes/slurm_messages.hpp"

namespace rasmine::nodes {
namespace {

using Names = std::vector<std::string>;

Names expanded(std::string_view list) {
  Names names;
  EXPECT_EQ(expand_host_list(list, [&](std::string_view name) { names.emplace_back(name); }),
            nullptr);
  return names;
}

// Adds one bracket to the list, and to each of its names.
void add_bracket(std::mt19937& random, std::string& list, Names& names) {
  Names numbers;
  list += '[';
  for (unsigned ranges = random() % 3 + 1; ranges > 0; --ranges) {
    const unsigned width = random() % 4 + 1;
    const unsigned first = random() % 120;
    const unsigned last = first + random() % 4;
    const std::string lowest = fmt::format("{:0{}}", first, width);
    list += first == last ? lowest : fmt::format("{}-{:0{}}", lowest, last, width);
    list += ranges == 1 ? ']' : ',';
    for (unsigned n = first; n <= last; ++n) numbers.push_back(fmt::format("{:0{}}", n, width));
  }
  Names longer;
  for (const std::string& name : names) {
    for (const std::string& number : numbers) longer.push_back(name + number);
  }
  names = longer;
}

TEST(HostList, GivesTheNamesThatItWasWrittenFrom) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::string list;
    Names all;
    for (unsigned items = random() % 3 + 1; items > 0; --items) {
      Names names{""};
      for (unsigned parts = random() % 3 + 1; parts > 0; --parts) {
        const std::string text = std::array{"cn", "r", "-ib", "gpu7x"}[random() % 4];
        list += text;
        for (std::string& name : names) name += text;
        if (random() % 4 != 0) add_bracket(random, list, names);
      }
      if (items > 1) list += ',';
      all.insert(all.end(), names.begin(), names.end());
    }
    EXPECT_EQ(expanded(list), all) << list;
  }
}

TEST(HostList, RefusesFaultsAndFloodsBeforeAnyName) {
  for (const char* list :
       {"cn[1-2", "cn1]", "cn[]", "cn[1,]", "cn[3-1]", "cn[1-]", "cn[-1]", "cn[a-c]", "cn[[1]]",
        "cn[0-262144]", "a[0-999]b[0-999]", "a[1-200000],b[1-200000]",
        "a[0-999999999999999999]b[0-999999999999999999]", "cn[1-99999999999999999999]"}) {
    EXPECT_NE(expand_host_list(list, [](std::string_view) { ADD_FAILURE(); }), nullptr) << list;
  }
  EXPECT_EQ(expanded("cn[1-262144]").size(), kMostHostsInList);
}

TEST(HostList, IsNotSeenInOtherLocations) {
  for (const char* text : {"cn01", "Room 1, rack 2", "DIMM[A1]", "[::1]", "R00-M0-N0-C:J02"}) {
    EXPECT_FALSE(is_host_list(text)) << text;
  }
  for (const char* text : {"a,b", "cn[1-2]", "cn[1-", "cn["}) EXPECT_TRUE(is_host_list(text));
}

TEST(HostCache, ComputesEachNameOnceUntilItIsFull) {
  std::size_t calls = 0;
  HostCache<std::string> cache([&](std::string_view name) {
    ++calls;
    return std::string(name);
  });
  const Names names{"", "1", "cn", "cn0", "cn1", "cn10", "cn1a", "cn:"};
  for (int pass = 0; pass < 2; ++pass) {
    for (const std::string& name : names) EXPECT_EQ(cache[name], name);
  }
  EXPECT_EQ(calls, names.size());
  for (std::size_t i = 0; i < HostCache<std::string>::kMostValues; ++i)
    ASSERT_EQ(cache["n" + std::to_string(i)], "n" + std::to_string(i));
  calls = 0;
  EXPECT_EQ(cache["cn1"], "cn1");
  EXPECT_EQ(calls, 1U);
}

TEST(MassFailures, AndTheirOnsetsAreTheSameWhenSharesAreCondensedFirst) {
  std::mt19937 random(2);
  std::vector<OutageBurst> all;
  std::vector<std::vector<OutageBurst>> shares(5);
  std::vector<MassFailure> expected;
  Period chain;
  std::set<std::uint64_t> nodes;
  for (int i = 0; i < 5000; ++i) {
    const bool breaks = random() % 12 == 0;
    const Micros time =
        chain.last + (breaks ? kMassFailureGap + 1 : random() % 2 * kMassFailureGap);
    if (breaks) nodes.clear();
    chain = {nodes.empty() ? time : chain.first, time};
    const std::uint64_t node = random() % 14;
    nodes.insert(node);
    shares[random() % shares.size()].push_back({{time, time}, node, time});
    if (nodes.size() <= 8) continue;
    if (expected.empty() || expected.back().starts.first != chain.first)
      expected.push_back({chain, time});
    expected.back().starts = chain;
  }
  for (const std::vector<OutageBurst>& share : shares) {
    std::ranges::copy(condense_bursts(share), std::back_inserter(all));
  }
  EXPECT_GT(expected.size(), 50U);
  EXPECT_EQ(find_mass_failures(all, 1000), expected);
}

TEST(DuplicateFilter, AgreesWithHindsightOnTheUsualCoursesOfAFailure) {
  struct Step {
    int minutes;
    Signal signal;
  };
  constexpr Signal kCrash = Signal::kNone;
  const std::vector<std::vector<Step>> courses{
      {{0, kCrash}, {6, Signal::kDown}, {6, Signal::kKill}, {200, Signal::kReturn}},
      {{0, Signal::kDown}, {0, Signal::kKill}, {90, Signal::kBoot}, {91, Signal::kReturn}},
      {{0, Signal::kDown},
       {90, Signal::kResponding},
       {90, Signal::kRebooted},
       {95, Signal::kReturn}},
      {{0, kCrash}, {4, Signal::kBoot}, {5, Signal::kRebooted}, {300, Signal::kReturn}},
      {{0, kCrash}, {4, Signal::kBoot}, {30, Signal::kDown}, {40, Signal::kReturn}},
      {{0, Signal::kSetDown}, {100, Signal::kRebooted}, {120, Signal::kReturn}},
      {{0, Signal::kDrain}, {100, Signal::kDown}, {120, Signal::kReturn}},
      {{0, Signal::kDrain}, {100, Signal::kKill}, {100, Signal::kDown}, {120, Signal::kReturn}},
      {{0, Signal::kReturn}},
      {{0, kCrash}}};
  std::mt19937 random(3);
  std::vector<NodeRecord> records{{.change = Change::kResume}};
  std::vector<Signal> signals{Signal::kReturn};
  for (Micros day = 1; day < 500; ++day) {
    Micros order = 0;
    for (const auto [minutes, signal] : courses[random() % courses.size()]) {
      const bool fatal = signal == kCrash || is_scheduler_failure(signal);
      signals.push_back(signal);
      records.push_back({.time = day * kDay + minutes * kMinute + order++,
                         .change = read_statement(signal, {"", "", fatal}, "").change,
                         .fatal = fatal,
                         .last_alive = day * kDay - 1});
    }
  }
  std::vector<bool> by_hindsight(records.size());
  for (const Downtime& downtime : find_downtimes(records, 300 * kSecond)) {
    for (std::size_t i = downtime.begin; i < downtime.end; ++i) {
      by_hindsight[i] = is_duplicate(records[i], downtime);
    }
  }
  EXPECT_GT(std::ranges::count(by_hindsight, true), 200);
  DuplicateFilter filter;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const NodeRecord& record = records[i];
    ASSERT_EQ(filter.is_duplicate("cn01", record.time, record.fatal, signals[i]), by_hindsight[i])
        << format_time(record.time);
  }
}

TEST(Observation, AgreesWithCountingEachMoment) {
  std::mt19937 random(4);
  for (int trial = 0; trial < 200; ++trial) {
    Observation observed{{10, 90}, {}};
    for (Micros at = 10 + random() % 30; at < 75; at = observed.gaps.back().last + random() % 30) {
      observed.gaps.push_back({at, at + 1 + static_cast<Micros>(random() % 15)});
    }
    const Micros from = random() % 100;
    const Micros to = random() % 100;
    Micros length = 0;
    for (Micros at = from; at < to; ++at) {
      const auto covers = [at](Period gap) { return gap.first <= at && at < gap.last; };
      const auto hides = [at](Period gap) { return gap.first < at && at < gap.last; };
      length += at >= 10 && at < 90 && std::ranges::none_of(observed.gaps, covers) ? 1 : 0;
      ASSERT_EQ(observed.holds(at),
                at >= 10 && at <= 90 && std::ranges::none_of(observed.gaps, hides));
    }
    EXPECT_EQ(observed.length_within(from, to), length);
  }
}

TEST(Observation, TakesAMissingDayForAGapButNoWeekend) {
  std::vector<Incident> weeks;
  for (Micros day = 0; day < 70; day += 7) weeks.push_back({day * kDay, (day + 5) * kDay, 9000});
  EXPECT_TRUE(find_gaps(weeks).empty());
  weeks.erase(weeks.begin() + 3);
  EXPECT_EQ(find_gaps(weeks), (std::vector<Period>{{19 * kDay, 28 * kDay}}));
  const std::vector<Incident> daily{{0, 9 * kDay, 9000}, {11 * kDay, 20 * kDay, 9000}};
  EXPECT_EQ(find_gaps(daily), (std::vector<Period>{{9 * kDay, 11 * kDay}}));
}

}  // namespace
}  // namespace rasmine::nodes
