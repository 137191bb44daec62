#include <fmt/core.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>

#include "kernels/base/random.hpp"
#include "kernels/records/classifier.hpp"
#include "kernels/records/delimited_record.hpp"
#include "kernels/records/json_members.hpp"
#include "kernels/records/line_scanner.hpp"
#include "kernels/records/location_hierarchy.hpp"
#include "kernels/records/reorder_buffer.hpp"
#include "kernels/records/syslog_line.hpp"
#include "kernels/records/time_stamp.hpp"
#include "kernels/records/year_guide.hpp"

namespace rasmine {
namespace {

std::string random_text(Random& random, std::string_view alphabet, std::size_t longest) {
  std::string text(random.below(longest + 1), ' ');
  for (char& c : text) c = alphabet[random.below(alphabet.size())];
  return text;
}

ScannedLine scan_plainly(std::string_view& text, std::uint32_t wanted) {
  ScannedLine line{.text = text.substr(0, text.find('\n'))};
  text.remove_prefix(std::min(text.size(), line.text.size() + 1));
  if (line.text.ends_with('\r')) line.text.remove_suffix(1);
  line.plain = std::ranges::all_of(line.text, [](unsigned char c) { return c >= ' ' && c < 128; });
  for (std::uint32_t i = 0; line.plain && i < line.text.size() && line.separator_count < wanted;
       ++i) {
    if (line.text[i] != ' ') continue;
    if (i == line.starts[line.separator_count]) break;
    line.starts[++line.separator_count] = i + 1;
  }
  return line;
}

TEST(LineScanner, EveryInstructionSetAgreesWithAScalarScan) {
  const std::string alphabet = std::string(300, 'a') + std::string(40, ' ') + "\n\n\n\r\xe9";
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
      Random random(seed);
      const std::string text = random_text(random, seed % 4 == 0 ? "a \r\n" : alphabet, 900);
      const auto wanted = static_cast<std::uint32_t>(random.below(kMostSeparators + 1));
      std::vector<ScannedLine> lines(1 + random.below(5));
      for (std::string_view rest = text; !rest.empty();) {
        const std::size_t before = rest.size();
        const ScanResult result = scan_lines(rest, ' ', wanted, lines);
        for (const ScannedLine& line : std::span(lines).first(result.lines)) {
          const ScannedLine expected = scan_plainly(rest, wanted);
          ASSERT_EQ(line.text, expected.text) << hwy::TargetName(target) << " seed " << seed;
          ASSERT_EQ(line.plain, expected.plain);
          ASSERT_TRUE(
              std::ranges::equal(std::span(line.starts).first(line.separator_count + 1),
                                 std::span(expected.starts).first(expected.separator_count + 1)));
        }
        ASSERT_EQ(result.bytes, before - rest.size());
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(ParseDigits, RefusesEveryOtherByteInEveryPlace) {
  EXPECT_EQ(parse_digits("0190825364"), 190825364);
  for (int byte = 0; byte < 256; ++byte) {
    for (std::size_t place = 0; place < 10; ++place) {
      for (std::string text : {"0000000000", "9999999999"}) {
        text[place] = static_cast<char>(byte);
        ASSERT_EQ(parse_digits(text), byte >= '0' && byte <= '9' ? std::stoll(text) : -1);
      }
    }
  }
}

std::string read_stamp(std::string_view text) {
  const std::optional<TimeStamp> stamp = parse_time_stamp(text);
  if (!stamp) return "none";
  if (stamp->date == TimeStamp::Date::kEpoch) return format_time(stamp->time);
  const std::optional<Micros> midnight = midnight_of(stamp->year, stamp->month, stamp->day);
  return midnight ? format_time(*midnight + stamp->time - stamp->utc_offset.value_or(0)) : "none";
}

TEST(TimeStamp, ReadsTheUsualSpellings) {
  for (const char* text : {"2025-03-04T15:06:07Z",
                           "2025-03-04 15:06:07",
                           "2025/3/4 15:06:07",
                           "04.03.2025 15:06:07",
                           "2025-03-04T16:06:07+01:00",
                           "2025-03-04 10:06:07 -0500",
                           "2025-03-04 16:06:07 CET",
                           "20250304T150607",
                           "20250304150607",
                           "4 March 2025 15:06:07",
                           "Mar 4th, 2025 3:06:07 PM",
                           "Tue Mar  4 15:06:07 UTC 2025",
                           "Tue, 04 Mar 2025 15:06:07 GMT",
                           "04-MAR-25 15:06:07",
                           "[04/Mar/2025:15:06:07 +0000]",
                           "2025-03-04-15.06.07",
                           "1741100767",
                           "1741100767000",
                           "1741100767000000",
                           "1741100767000000000"}) {
    EXPECT_EQ(read_stamp(text), "2025-03-04T15:06:07.000000Z") << text;
  }
  EXPECT_EQ(read_stamp("2025-03-04 12:00:01,25 am"), "2025-03-04T00:00:01.250000Z");
  EXPECT_EQ(read_stamp("1741100767.123456789"), "2025-03-04T15:06:07.123456Z");
  for (const char* text : {"", "15.56", "2025-02-30 10:00", "2025-03-04 24:00", "10:00:00",
                           "2025-03-04 10:00 CST", "2025-03-04 10:00 x", "17411007670"}) {
    EXPECT_EQ(read_stamp(text), "none") << text;
  }
}

std::vector<int> years_of(const std::vector<std::pair<int, int>>& days, std::optional<int> first) {
  std::vector<YearlessStamp> stamps;
  for (const auto& [month, day] : days) stamps.push_back({stamps.size(), month, day});
  const std::vector<YearMark> marks = mark_years(stamps, first, *midnight_of(2026, 6, 1));
  std::vector<int> years;
  for (const YearlessStamp& stamp : stamps)
    years.push_back(year_of(midnight_by_marks(marks, stamp).value()));
  return years;
}

TEST(YearGuide, FollowsNewYearThroughDisorderAndLongGaps) {
  using Years = std::vector<int>;
  EXPECT_EQ(years_of({{1, 1}, {12, 31}, {1, 1}, {12, 31}, {1, 2}}, 2023),
            (Years{2024, 2023, 2024, 2023, 2024}));
  EXPECT_EQ(years_of({{2, 1}, {10, 5}, {3, 1}, {11, 1}, {5, 1}}, {}),
            (Years{2024, 2024, 2025, 2025, 2026}));
  EXPECT_EQ(years_of({{6, 14}, {7, 27}}, {}), (Years{2025, 2025}));
  EXPECT_EQ(years_of({{2, 28}, {2, 29}, {3, 1}}, 2024), (Years{2024, 2024, 2024}));
}

TEST(YearGuide, ShuffledLinesOfUnderAYearKeepTheirYears) {
  Random random(1);
  std::vector<std::pair<int, int>> days;
  std::vector<int> expected;
  for (int i = 0; i < 500; ++i) {
    const auto month = static_cast<int>(8 + random.below(8));
    days.emplace_back(month % 12 + 1, 1 + random.below(28));
    expected.push_back(2020 + month / 12);
  }
  EXPECT_EQ(years_of(days, 2020), expected);
}

TEST(YearGuide, LogsOfSeveralHostsInOneFileShareTheirYear) {
  std::vector<std::pair<int, int>> days;
  for (int i = 0; i < 4 * 3 * 28; ++i) days.emplace_back(3 + i / 28 % 3, 1 + i % 28);
  EXPECT_EQ(years_of(days, 2020), std::vector<int>(days.size(), 2020));
}

TEST(SyslogLine, SplitsEachForm) {
  for (const char* text :
       {"<11>Mar  4 15:06:07 n1 /sbin/d[7]: a: b ", "Mar 4 15:06:07 2025 n1 d: a: b",
        "Tue 2025-03-04 15:06:07 UTC n1 d[7]: a: b",
        "<11>1 2025-03-04T15:06:07Z n1 d 7 ID [x y=\"]\\\"\"][z] \xef\xbb\xbf"
        "a: b"}) {
    const SyslogLine line = split_syslog_line(text).value();
    EXPECT_TRUE(parse_time_stamp(line.time)) << text;
    EXPECT_EQ(fmt::format("{}|{}|{}", line.host, line.content.program, line.content.message),
              "n1|d|a: b");
    EXPECT_EQ(line.severity, text[0] == '<' ? "ERROR" : "");
  }
  EXPECT_EQ(split_tag("kernel: [  12.5] up").message, "up");
  EXPECT_EQ(split_tag("last message repeated").program, "");
}

// One byte of a usual line changed, added or removed, a few times over.
std::string mutated(Random& random, std::string text, std::string_view alphabet) {
  for (std::uint64_t changes = random.below(4); changes > 0; --changes) {
    text.replace(random.below(text.size()), random.below(2), random_text(random, alphabet, 1));
  }
  return text;
}

TEST(SyslogLine, TheFastPathAgreesWithTheGeneralOne) {
  const auto shown = [](const SyslogLine& line) {
    return fmt::format("{}|{}|{}|{}|{}", line.time, line.host, line.severity, line.content.program,
                       line.content.message);
  };
  const auto one_of = [](Random& random, std::initializer_list<const char*> words) {
    return words.begin()[random.below(words.size())];
  };
  int taken = 0;
  for (std::uint64_t seed = 0; seed < 100'000; ++seed) {
    Random random(seed);
    const std::string whole = fmt::format(
        "{} {} {} {}",
        one_of(random,
               {"Mar  4 15:06:07", "Mar 14 15:06:07.25", "2025-03-04T15:06:07.123456+01:00"}),
        one_of(random,
               {"n1", "cn00001.hpc.example.org", "10.0.0.1", "EST", "2025", "kern.", "local"}),
        one_of(random,
               {"sshd[7]:", "kernel:", "slurmd[1]:", "err:", "local:.err", "/bin/d:", "n1"}),
        one_of(random,
               {"", "a: b ", "[ 1.5] up", "[15:06:07] x", "message repeated 2 times: [ x]"}));
    const std::string text = mutated(random, whole, " \t:.[<-/0aT\x01\xc3");
    ScannedLine scanned;
    scan_lines(text, ' ', kUsualSyslogSpaces, {&scanned, 1});
    SyslogLine fast;
    if (!split_usual_syslog_line(scanned, fast)) continue;
    ++taken;
    ASSERT_EQ(shown(fast), shown(split_syslog_line(text).value_or(SyslogLine()))) << text;
  }
  EXPECT_GT(taken, 10'000);
}

TEST(StampTemplate, ReadsWhatTheParserWould) {
  int fitting = 0;
  for (const char* first :
       {"2025-03-04T15:06:07.123456+01:00", "Mar  4 15:06:07", "4.3.25 05:06:07,1",
        "2025-03-04 15:06:07.123456789Z", "3/4/2025 03:06:07 PM"}) {
    StampTemplate stamps;
    const TimeStamp known = stamps.parse(first).value();
    for (std::uint64_t seed = 0; seed < 20'000; ++seed) {
      Random random(seed);
      const std::string text = mutated(random, first, "01269:/ \xb0");
      const Micros time = stamps.time_of_day(text);
      if (time < 0) continue;
      fitting += text != first ? 1 : 0;
      const TimeStamp read = parse_time_stamp(text).value_or(TimeStamp());
      ASSERT_EQ(std::tie(time, known.year, known.month, known.day, known.utc_offset),
                std::tie(read.time, read.year, read.month, read.day, read.utc_offset))
          << text;
    }
  }
  EXPECT_GT(fitting, 1000);
}

TEST(DelimitedRecord, ALengthOnceGivenNeverChangesWithMoreText) {
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    Random random(seed);
    const std::string text = random_text(random, "aa,,\"\"\n ", 24);
    const std::size_t whole = delimited_record_length(text, ',', true);
    ASSERT_EQ(delimited_record_length(text.substr(0, whole), ',', true), whole) << text;
    for (std::size_t cut = 0; cut <= text.size(); ++cut) {
      const std::size_t early = delimited_record_length(text.substr(0, cut), ',', false);
      ASSERT_TRUE(early == 0 || early == whole) << text;
    }
  }
  EXPECT_EQ(delimited_record_length("a,\"b\n\"\"c\"\nd\n", ',', false), 10);
  EXPECT_EQ(delimited_record_length("a,\"stray\nb,\"c\"\n", ',', false), 9);
}

TEST(DelimitedRecord, SplitsAtADelimiterOfAnyLength) {
  std::vector<Cell> cells;
  std::string buffer;
  ASSERT_TRUE(split_cells(R"(a @@ "b@@""c""" @@"d"e@@)", "@@", cells));
  std::vector<std::string> texts;
  for (const Cell& cell : cells) texts.emplace_back(cell.unquoted(buffer));
  EXPECT_EQ(texts, (std::vector<std::string>{"a", R"(b@@"c")", R"("d"e)", ""}));
  EXPECT_FALSE(split_cells("a,\"b,c", ",", cells));
  EXPECT_EQ(cells.size(), 3);
}

TEST(JsonMembers, ListsNestedObjectsAndDecodesText) {
  JsonMembers json;
  ASSERT_EQ(
      json.read(R"({"a": {"b": "\u00e9\ud83d\ude00\n\\"}, "c": [{"x": "]"}] , "d": [ "e", "f"],
                          "g": 1741082400123456789012.50 , "h": null},)"),
      JsonFault::kNone);
  ASSERT_EQ(json.all().size(), 6);
  EXPECT_EQ(json.parent_key(json.all()[1]), "a");
  EXPECT_EQ(json.find({"a", "b"})->text, "é😀\n\\");
  EXPECT_EQ(json.find({"b"}), nullptr);
  EXPECT_EQ(json.find({"c"})->text, R"([{"x": "]"}])");
  EXPECT_EQ(json.find({"d"})->text, "e");
  EXPECT_EQ(json.find({"g"})->text, "1741082400123456789012.50");
  EXPECT_EQ(json.find({"h"})->kind, JsonMember::Kind::kNull);
}

TEST(JsonMembers, ReadsWhatCarelessWritersLeave) {
  JsonMembers json;
  ASSERT_EQ(
      json.read("{\"a\": \"x\ty\", /* \" */ \"b\": \"\\udc80\\d\\ud83d\\ude00//\", \"c\": NaN}"),
      JsonFault::kNone);
  EXPECT_EQ(json.find({"a"})->text, "x\ty");
  EXPECT_EQ(json.find({"b"})->text, "\ufffdd😀//");
  EXPECT_EQ(json.find({"c"})->text, "NaN");
}

TEST(JsonMembers, RefusesWhatIsNotOneObject) {
  JsonMembers json;
  for (const char* text : {"", "[1]", R"({"a": "cut)", R"({"a": {"b": 1})", R"({"a": [1})",
                           R"({"a": })", R"({"a": 1}{"a": 2})", R"({"a" 1})"}) {
    EXPECT_EQ(json.read(text), JsonFault::kMalformed) << text;
  }
  std::string deep = "1";
  for (int depth = 1; depth <= kDeepestJson + 1; ++depth) {
    deep = "{\"a\":" + deep + "}";
    EXPECT_EQ(json.read(deep), depth <= kDeepestJson ? JsonFault::kNone : JsonFault::kTooDeep);
  }
}

TEST(TimeStamp, AnUnknownDateOrderYieldsToAnEvidentOne) {
  const TimeStamp either = parse_time_stamp("03/04/2025").value();
  EXPECT_TRUE(either.is_ambiguous());
  EXPECT_EQ(either.midnight(DateOrder::kDayFirst), midnight_of(2025, 4, 3));
  EXPECT_EQ(either.midnight(DateOrder::kMonthFirst), midnight_of(2025, 3, 4));
  const TimeStamp evident = parse_time_stamp("25/03/2025").value();
  EXPECT_EQ(evident.midnight(DateOrder::kUnknown), midnight_of(2025, 3, 25));
  EXPECT_EQ(evident.midnight(DateOrder::kMonthFirst), std::nullopt);
}

TEST(MessageTemplate, MasksWordsWithDigitsAndThenWhatTheMasksMatch) {
  std::string shape;
  append_shape("core.17 at 0xfe3 0x2  by  user zoe ", shape);
  EXPECT_EQ(shape, "core.0 at 0 0  by  user zoe ");
  EXPECT_EQ(template_of_shape(shape, std::vector{Pattern("user (\\w+)")}),
            "core.<*> at <*> by user <*>");
}

TEST(Classifier, GivesWhatAFreshOneWouldWhateverItHasSeen) {
  Taxonomy taxonomy{.masks = {}, .rules = std::vector<TaxonomyRule>(3)};
  taxonomy.rules[0].message = "a 1";
  taxonomy.rules[0].fatal = true;
  taxonomy.rules[1].location = "^io";
  taxonomy.rules[1].type = "io{level}";
  taxonomy.rules[2].message_template = "^b$";
  taxonomy.rules[2].ignore = true;
  Classifier used(taxonomy);
  Random random(2);
  for (int i = 0; i < 400; ++i) {
    const std::string message = random_text(random, "ab 12", 3);
    Record record;
    record.location = random.chance(0.5) ? "io1" : "n1";
    record.severity = random.chance(0.2) ? "fatal" : "INFO";
    record.message = message;
    Classifier fresh(taxonomy);
    const EventType* expected = fresh.classify(record, fresh.location_class(record.location));
    const EventType* type = used.classify(record, used.location_class(record.location));
    ASSERT_EQ(type == nullptr, expected == nullptr);
    if (type == nullptr) continue;
    ASSERT_EQ(*type, *expected);
    ASSERT_EQ(type->fatal, message == "a 1" || record.severity == "fatal");
    ASSERT_EQ(type->fatal, type->name == "ioFailure" || type->name.ends_with(" (fatal)"));
  }
}

TEST(ReorderBuffer, SortsWhatIsNoLaterThanItsDelay) {
  using Entry = std::tuple<Micros, std::string, std::string, Signal>;
  Random random(3);
  ReorderBuffer buffer;
  std::vector<Entry> given;
  std::vector<Entry> taken;
  const auto take = [&](const Record& record, std::string_view type, Signal signal) {
    taken.emplace_back(record.time, type, record.message, signal);
  };
  for (Micros now = 0; now < 2000; ++now) {
    const auto& [time, type, message, signal] =
        given.emplace_back(now / 4 - random.below(5), random_text(random, "a\t", 2),
                           random_text(random, "a\xe9", 2), static_cast<Signal>(random.below(3)));
    Record record;
    record.time = time;
    record.message = message;
    buffer.hold(record, type, signal);
    buffer.release(now / 4 - 4, SIZE_MAX, take);
  }
  EXPECT_GT(taken.size(), 1950);
  buffer.release(0, 0, take);
  std::ranges::sort(given);
  EXPECT_EQ(taken, given);
}

TEST(LocationHierarchy, FindsPlacesAndMerges) {
  LocationHierarchy hierarchy({{"node", "^r\\d+n\\d+"}, {"rack", "^(r\\d+)n"}});
  EXPECT_EQ(hierarchy.place(hierarchy.level("rack"), "r12n3"), "r12");
  EXPECT_EQ(hierarchy.place(0, "login"), "");
  EXPECT_THROW(hierarchy.level("row"), std::runtime_error);
  hierarchy.merge({});
  EXPECT_EQ(hierarchy.place(0, "login"), "login");
  EXPECT_EQ(hierarchy.place(0, "r1n2-gpu0"), "r1n2");
}

}  // namespace
}  // namespace rasmine
