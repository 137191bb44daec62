#include <gtest/gtest.h>

#include <algorithm>

#include "kernels/base/random.hpp"
#include "kernels/runs/block_batch.hpp"
#include "kernels/runs/online_compressor.hpp"
#include "kernels/runs/sweep.hpp"
#include "kernels/runs/type_catalog.hpp"
#include "kernels/runs/type_key.hpp"

namespace rasmine {
namespace {

TEST(PieceOrder, SortsAnyDegreeOfDisorder) {
  for (const std::uint64_t jitter : {1, 20, 5000, 100'000'000}) {
    Random random(jitter);
    std::vector<Piece> pieces(5000);
    std::vector<Micros> expected;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      pieces[i].first = static_cast<Micros>(i + random.below(jitter)) - 2000;
      expected.push_back(pieces[i].first);
    }
    std::sort(expected.begin(), expected.end());
    sort_by_time(pieces);
    EXPECT_TRUE(std::ranges::equal(pieces, expected, {}, &Piece::first)) << jitter;
  }
}

TEST(PieceOrder, MergesLogsThatAreEachInOrder) {
  for (const std::size_t logs : {2, 3, 7, 32, 33}) {
    Random random(logs);
    std::vector<Piece> pieces;
    std::vector<Micros> expected;
    for (std::size_t log = 0; log < logs; ++log) {
      auto time = static_cast<Micros>(random.below(3000));
      for (std::uint64_t count = log == 1 ? 10 : 6000; count > 0; --count) {
        pieces.emplace_back().first = time += static_cast<Micros>(random.below(3));
        expected.push_back(time);
      }
    }
    std::sort(expected.begin(), expected.end());
    sort_by_time(pieces);
    EXPECT_TRUE(std::ranges::equal(pieces, expected, {}, &Piece::first)) << logs;
  }
}

TEST(BlockBatch, BlocksShareTextWhileTheirIdsFitInTwoBytes) {
  Random random(1);
  Block log;
  log.types.push_back(type_key({"type", "other", false}));
  log.jobs.push_back("");
  log.messages.push_back("hello");
  for (int i = 0; i < 100'000; ++i) log.locations.push_back(std::to_string(i));
  // Two blocks of few locations, and then more than their table has room for.
  for (Micros time = 0; time < 600'000; ++time) {
    Piece& piece = log.pieces.emplace_back();
    piece.first = time;
    piece.location = random.below(time < 530'000 ? 40'000 : 100'000);
  }

  const BlockBatch batch = cut_into_blocks(log, {}, {}, {});
  ASSERT_EQ(batch.entries.size(), 4U);
  EXPECT_EQ(batch.entries[2].texts[1].begin, 0U);
  EXPECT_EQ(batch.extremes.largest_ids[1], UINT16_MAX);
  std::size_t row = 0;
  for (const BlockEntry& entry : batch.entries) {
    for (; row < entry.pieces.begin + entry.pieces.count; ++row) {
      const std::uint32_t id = batch.tables.pieces[row].location;
      ASSERT_LT(id, entry.texts[1].count);
      ASSERT_EQ(batch.tables.locations[entry.texts[1].begin + id],
                log.locations[log.pieces[row].location]);
    }
  }
  EXPECT_EQ(row, log.pieces.size());
}

TEST(OnlineCompressor, GapsAreInclusiveAndSurviveARestart) {
  const auto record = [](Micros time, std::string_view location) {
    Record made;
    made.time = time;
    made.location = location;
    return made;
  };
  const Micros gap = 300 * kSecond;
  OnlineCompressor before{Thresholds()};
  EXPECT_EQ(before.add(record(0, "a"), "t"), Role::kEventStart);
  OnlineCompressor after(Thresholds(), before.state());
  EXPECT_EQ(after.add(record(gap, "a"), "t"), Role::kContinuation);
  EXPECT_EQ(after.add(record(gap, "b"), "t"), Role::kRunStart);
  EXPECT_EQ(after.add(record(gap, "b"), "other"), Role::kEventStart);
  EXPECT_EQ(after.add(record(2 * gap + 1, "a"), "t"), Role::kEventStart);
}

TEST(TypeTally, KeepsTheFrequentTypesExactlyInAnyOrder) {
  std::vector<std::string> keys;
  for (int i = 0; i < 2000; ++i) {
    keys.push_back(type_key({"flood" + std::to_string(i), "other", false}));
    keys.push_back(type_key({"usual" + std::to_string(i % 10), "other", false}));
  }
  keys.push_back(type_key({"panic", "kernel", true}));
  TypeSketch sketch;
  for (const std::string& key : keys) sketch.add(key, 1);

  for (int order = 0; order < 2; ++order) {
    TypeTally tally(10, &sketch);
    for (const std::string& key : keys) tally.add(key, {1, 1, 1});
    const auto types = tally.finish();
    ASSERT_EQ(types.size(), 12U);
    for (const auto& [key, counts] : types) {
      const EventType type = type_from_key(key);
      EXPECT_EQ(counts.runs, type == rare_type(false) ? 2000U : type.fatal ? 1U : 200U) << key;
    }
    std::sort(keys.begin(), keys.end());
  }
}

}  // namespace
}  // namespace rasmine
