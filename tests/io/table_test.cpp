#include "io/hdf5/table.hpp"

#include <gtest/gtest.h>

#include "io/files/file.hpp"
#include "io/text/row_printer.hpp"
#include "kernels/base/error.hpp"
#include "support/scratch_folder.hpp"

namespace rasmine::io {
namespace {

using testing::ScratchFolder;

enum class Colour : std::uint8_t { kRed, kBlue };
constexpr std::array<std::string_view, 2> names_of(Colour /*any*/) {
  return {"red", "blue"};
}

struct Lamp {
  std::int64_t number = 0;
  std::string name;
  Timestamp lit{kNever};
  Colour colour = Colour::kRed;
  bool is_on = false;
  double watts = 0;
  RASMINE_FIELDS(number, name, lit, colour, is_on, watts)
};

std::string printed(TableFormat format, bool raw, const auto& fill) {
  const ScratchFolder folder;
  mpi::Communicator alone;
  std::FILE* stream = std::fopen(folder.path("table").c_str(), "w");
  RowPrinter out(dist::Runtime(alone), stream, format, raw);
  fill(out);
  out.flush();
  std::fclose(stream);
  return read_file(folder.path("table"));
}

std::string printed(const std::vector<Lamp>& lamps, TableFormat format) {
  return printed(format, false,
                 [&](RowPrinter& out) { std::ranges::for_each(lamps, out.table<Lamp>()); });
}

std::string csv_field(std::string_view text, bool raw) {
  const auto fill = [&](RowPrinter& out) {
    out.table<std::string_view>([&](std::string_view row) { out("x", row); })(text);
  };
  return printed(TableFormat::kCsv, raw, fill).substr(2);
}

TEST(RowPrinter, KeepsTextAsText) {
  EXPECT_EQ(csv_field("=1+1", false), "'=1+1\n");
  EXPECT_EQ(csv_field("=1+1", true), "=1+1\n");
  EXPECT_EQ(csv_field("-12", false), "-12\n");
  EXPECT_EQ(csv_field("-1+A1", false), "'-1+A1\n");
  EXPECT_EQ(csv_field("a,\"b\"\nc", false), "\"a,\"\"b\"\"\nc\"\n");
  EXPECT_EQ(csv_field("\x1b[2J\xC2\x9B\xE9", false), "\\x1b[2J\\x9b\xC3\xA9\n");
}

TEST(RowPrinter, GivesEveryFormatFromTheFields) {
  const std::vector<Lamp> lamps{{-1, "a\n\"b", {kSecond}, Colour::kBlue, true, 0.5}, {}};
  EXPECT_EQ(printed(lamps, TableFormat::kCsv),
            "number,name,lit,colour,is_on,watts\n"
            "-1,\"a\n\"\"b\",1970-01-01T00:00:01.000000Z,blue,1,0.5\n0,,,red,0,0\n");
  EXPECT_EQ(printed({}, TableFormat::kTypedCsv),
            "number:integer,name:text,lit:time,colour:text,is_on:flag,watts:number\n");
  EXPECT_EQ(printed(lamps, TableFormat::kJsonLines),
            R"({"number":-1,"name":"a\n\"b","lit":"1970-01-01T00:00:01.000000Z","colour":"blue",)"
            R"("is_on":true,"watts":0.5})"
            "\n"
            R"({"number":0,"name":"","lit":null,"colour":"red","is_on":false,"watts":0})"
            "\n");
  EXPECT_EQ(printed({{7, "\x1b"}}, TableFormat::kText),
            "number  7\nname    \\x1b\nlit\ncolour  red\nis_on   0\nwatts   0\n\n");
}

TEST(RowPrinter, AddsTheFieldsThatAreNeitherNamedNorHidden) {
  const auto fill = [](RowPrinter& out) {
    out.table<Lamp>([&](const Lamp& lamp) {
      out("is_on", std::optional<bool>());
      out("number", lamp.number + 1);
      out.other_fields(lamp, {"lit", "colour"});
    })({1, "a", {}, Colour::kRed, true, 2});
  };
  EXPECT_EQ(printed(TableFormat::kCsv, false, fill), "is_on,number,name,watts\n,2,a,2\n");
}

TEST(Table, GivesBackAnyRangeOfItsParts) {
  const ScratchFolder folder;
  mpi::Communicator alone;
  std::vector<Lamp> all;
  ColumnWriter file(alone, folder.path("lamps.h5"), {"test"});
  TableWriter<Lamp> writer(alone, file, "lamps");
  for (const int rows : {3, 0, 20'000, 1}) {
    for (int i = 0; i < rows; ++i) {
      const std::int64_t row = std::ssize(all);
      all.push_back(
          {row / 3 * 2, std::string(row % 5, 'x'), {row}, Colour(row % 2), row % 3 == 0, i * 0.25});
    }
    writer.write_part({all.end() - rows, all.end()}, rows == 1);
  }
  file.commit();

  const Table<Lamp> table(std::make_shared<ColumnReader>(folder.path("lamps.h5"), "test", 1),
                          "lamps");
  ASSERT_EQ(table.size(), all.size());
  EXPECT_TRUE(printed(table.read(2, all.size() - 2), TableFormat::kCsv) ==
              printed({all.begin() + 2, all.end()}, TableFormat::kCsv));
  EXPECT_THROW(table.read(all.size(), 1), InputError);
  for (const std::int64_t key : {-1, 0, 1, 2, 9001, 13'334, 20'000}) {
    EXPECT_EQ(table.rows_before(key),
              static_cast<std::uint64_t>(std::ranges::lower_bound(all, key, {}, &Lamp::number) -
                                         all.begin()));
  }
}

}  // namespace
}  // namespace rasmine::io
