#include <gtest/gtest.h>

#include <numeric>

#include "io/hdf5/column_reader.hpp"
#include "io/hdf5/column_writer.hpp"
#include "io/text/record_source.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "support/scratch_folder.hpp"

namespace rasmine::io {
namespace {

using namespace std::string_literals;
using testing::ScratchFolder;

std::vector<std::string> lines_of(std::string_view bytes) {
  const ScratchFolder folder;
  TextInput input(folder.write("text", bytes));
  LineReader reader(input);
  std::vector<std::string> lines;
  while (const auto line = reader.next()) lines.emplace_back(*line);
  return lines;
}

TEST(TextInput, DecodesEveryEncodingAlike) {
  const std::vector<std::string> expected{"caf\xC3\xA9", "", "b"};
  EXPECT_EQ(lines_of("caf\xC3\xA9\n\nb\n"), expected);
  EXPECT_EQ(lines_of("\xEF\xBB\xBF"s + "caf\xC3\xA9\r\n\r\nb"), expected);
  EXPECT_EQ(lines_of("\xFF\xFE"s + "c\0a\0f\0\xE9\0\n\0\n\0b\0"s), expected);
  EXPECT_EQ(lines_of("\0c\0a\0f\0\xE9\0\n\0\n\0b"s), expected);
  EXPECT_TRUE(lines_of("").empty());
}

TEST(TextInput, KeepsTextThatFollowsLeadingNuls) {
  const ScratchFolder folder;
  const std::string bytes = std::string(4096, '\0') + "a line\n";
  TextInput input(folder.write("text", bytes));
  EXPECT_EQ(input.peek(2 * bytes.size()), bytes);
}

TEST(LineReader, RefusesALineOverTheLimit) {
  EXPECT_THROW(lines_of(std::string(kLongestLineBytes + 1, 'x')), InputError);
}

TEST(Sizes, ReadAsSlurmWritesThem) {
  EXPECT_EQ(parse_bytes("256M"), 256U << 20);
  EXPECT_EQ(parse_bytes("1.5gib"), 3U << 29);
  for (const char* text : {"", "M", "-1G", "1X", "0"}) EXPECT_THROW(parse_bytes(text), InputError);
}

TEST(ColumnFile, AReaderSeesTheFileThatHasTheNameNow) {
  const ScratchFolder folder;
  const std::string path = folder.path("values.h5");
  const auto replace = [&](int value) {
    mpi::Communicator alone;
    ColumnWriter writer(alone, folder.path("new.h5"), {"test"});
    writer.queue("value", std::vector{value});
    writer.commit();
    std::filesystem::rename(folder.path("new.h5"), path);
  };
  const auto value = [&] { return ColumnReader(path, "test", 1).read<int>("value")[0]; };
  replace(1);
  const ColumnReader earlier(path, "test", 1);
  replace(2);
  EXPECT_EQ(value(), 2);
  EXPECT_EQ(earlier.read<int>("value")[0], 1);

  hold_file(path);
  replace(3);
  EXPECT_EQ(value(), 2);
  release_held_files();
  EXPECT_EQ(value(), 3);
  std::filesystem::remove(path);
  EXPECT_THROW(value(), InputError);
}

TEST(ColumnFile, DamageGivesAnErrorOrTheRightValues) {
  const ScratchFolder folder;
  std::vector<std::uint16_t> values(300);
  std::iota(values.begin(), values.end(), 0);
  mpi::Communicator alone;
  ColumnWriter writer(alone, folder.path("good.h5"), {"test", 2, 9});
  writer.write("values", values);
  writer.commit();
  EXPECT_TRUE(is_up_to_date(folder.path("good.h5"), {"test", 2, 9}));
  EXPECT_FALSE(is_up_to_date(folder.path("good.h5"), {"test", 2, 10}));
  EXPECT_THROW(ColumnReader(folder.path("good.h5"), "test", 1), InputError);

  const std::string bytes = read_file(folder.path("good.h5"));
  int errors = 0;
  for (std::size_t i = 0; i < bytes.size(); i += 5) {
    std::string changed = bytes;
    changed[i] ^= 0x10;
    try {
      const ColumnReader reader(folder.write(std::to_string(i), changed), "test", 2);
      EXPECT_TRUE(std::ranges::equal(reader.read<std::uint32_t>("values"), values)) << i;
    } catch (const InputError&) {
      ++errors;
    }
  }
  EXPECT_GE(errors, 120);
}

}  // namespace
}  // namespace rasmine::io
