#include <fmt/core.h>
#include <gtest/gtest.h>

#include "io/files/file.hpp"
#include "io/jobs/job_file.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/random.hpp"
#include "support/scratch_folder.hpp"

namespace rasmine::io {
namespace {

constexpr std::string_view kJobHeader = "JobID|User|JobName|Submit|End|State|WorkDir\n";

std::string sacct_row(int id, std::string_view name = "wing", std::string_view workdir = "/w",
                      std::string_view day = "2025-03-04") {
  return fmt::format("{0}|ann|{1}|{3} 10:00:00|{3} 11:00:00|FAILED|{2}\n", id, name, workdir, day);
}

std::string awkward_table(Random& random) {
  std::string text = "Jobs of March\n" + sacct_row(99) + std::string(kJobHeader) + sacct_row(0);
  for (int id = 1; id < 25; ++id) {
    const std::array lines{sacct_row(id),
                           sacct_row(id, "a|b\nc|d"),
                           sacct_row(id, "a\n\n7|ann|x"),
                           sacct_row(id, "x\n" + sacct_row(id + 100) + "y"),
                           sacct_row(id, "wing", "/x\ny/z\nand/more"),
                           std::string(kJobHeader),
                           fmt::format("{}.batch||batch|||FAILED|\n", id),
                           fmt::format("{}|ann|cut sho\n", id),
                           std::string("# a remark\n\n")};
    text += lines[random.below(lines.size())];
  }
  return text;
}

std::string awkward_jobcomp(Random& random) {
  std::string text;
  for (int id = 0; id < 12; ++id) {
    const std::string record = fmt::format(
        "JobId={} UserId=ann(1) Name={} JobState=FAILED Partition=a TimeLimit=1 EndTime=1741086000 "
        "WorkDir=/w ReservationName= SubmitTime=1741082400\n",
        id, random.chance(0.3) ? "two\nlines" : "wing");
    text += id > 0 && random.chance(0.2) ? record.substr(0, 60) + "\n" : record;
    if (random.chance(0.2)) text += "a stray line\n";
  }
  return text;
}

struct JobsRead {
  std::vector<jobs::Job> jobs;
  std::vector<std::string> remarks;
  bool operator==(const JobsRead&) const = default;

  JobSink sink() {
    return [this](jobs::Job&& job) { jobs.push_back(std::move(job)); };
  }
  void note(const JobFileSummary& summary) {
    remarks = summary.described_rejections();
    remarks.insert(remarks.end(), summary.notices.begin(), summary.notices.end());
    remarks.push_back(fmt::format("{} {} {}", summary.rows, summary.steps, summary.rejected));
  }
};

class JobRanges : public ::testing::Test {
 protected:
  JobRanges() { options_.max_rejected = 1; }

  JobsRead whole(const std::string& text) {
    write_file(path_, text);
    size_ = text.size();
    JobsRead read;
    read.note(read_job_file(path_, options_, read.sink()));
    return read;
  }

  std::optional<JobsRead> in_ranges(std::uint64_t bytes) {
    JobsRead read;
    std::optional<JobFileSummary> all;
    for (std::uint64_t begin = 0; begin < size_; begin += bytes) {
      const auto part =
          read_job_range(path_, {begin, std::min(begin + bytes, size_)}, options_, read.sink());
      if (!part) return std::nullopt;
      all ? all->append(*part) : void(all = part);
    }
    all->conclude(options_);
    read.note(*all);
    return read;
  }

  testing::ScratchFolder folder_;
  std::string path_ = folder_.path("jobs");
  std::uint64_t size_ = 0;
  JobReadOptions options_;
};

std::string with_line_ends(const std::string& text, std::string_view ending) {
  std::string changed;
  for (const char c : text) changed += c == '\n' ? ending : std::string_view(&c, 1);
  return changed;
}

TEST_F(JobRanges, GiveWhatTheWholeFileGivesWhereverTheyAreCut) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed);
    std::string text = seed < 9 ? awkward_table(random) : awkward_jobcomp(random);
    text = with_line_ends(text, std::array{"\n", "\r\n", "\r"}[seed % 3]);
    if (seed % 2 == 0) text = "\xEF\xBB\xBF" + text.substr(0, text.size() - 1);
    options_.last_line_waits = seed == 10;
    const JobsRead expected = whole(text);
    ASSERT_TRUE(is_divisible_job_file(path_));
    ASSERT_GT(expected.jobs.size(), 5);
    for (const std::uint64_t bytes : {seed == 0 ? 1 : 23, 101, 700}) {
      EXPECT_TRUE(in_ranges(bytes) == expected) << "seed " << seed << ", ranges of " << bytes;
    }
  }
}

TEST_F(JobRanges, TakeTheOrderOfDayAndMonthFromTheFirstRowOnly) {
  const std::string evident = sacct_row(1, "a", "/w", "13/04/2025");
  const std::string ambiguous = sacct_row(2, "a", "/w", "03/04/2025");
  const JobsRead expected = whole(std::string(kJobHeader) + evident + ambiguous + ambiguous);
  EXPECT_TRUE(in_ranges(30) == expected);
  whole(std::string(kJobHeader) + sacct_row(0) + evident + ambiguous);
  EXPECT_FALSE(in_ranges(30));
}

TEST_F(JobRanges, RefuseAHeaderThatChanges) {
  whole(std::string(kJobHeader) + sacct_row(1) + sacct_row(2) +
        "JobID|JobName|User|Submit|End|State|WorkDir\n" + sacct_row(3) + sacct_row(4));
  for (const std::uint64_t bytes : {7, 100, 200}) EXPECT_FALSE(in_ranges(bytes));
}

// Only the other records of the file show the zone of the rerun's stamp.
TEST_F(JobRanges, RefuseARerunThatStatesNoEnd) {
  const std::string started =
      "03/14/2024 09:00:00;S;7.server;user=ann ctime=1710403200 start=1710403200\n";
  const JobsRead expected = whole(started + started);
  EXPECT_TRUE(in_ranges(30) == expected);
  ASSERT_EQ(whole(started + "03/14/2024 09:30:00;R;7.server;\n").jobs.size(), 2);
  EXPECT_FALSE(in_ranges(30));
}

TEST_F(JobRanges, JsonKeepsItsLineNumbersAcrossChunks) {
  std::string text = "sacct: a remark\n{\"meta\": {}, \"jobs\": [\n";
  for (int id = 1; id <= 3000; ++id) {
    text += fmt::format(R"({{"job_id": {}, "user": "ann", "state": {{"current": "FAILED"}},)"
                        "\n"
                        R"("time": {{"submission": 1741082400, "end": 1741086000}}}},)"
                        "\n",
                        id);
  }
  const JobsRead read = whole(text + "{\"other\": 1}]}\nsacct: another remark");
  EXPECT_EQ(read.jobs.size(), 3000);
  EXPECT_TRUE(read.remarks[0].starts_with(path_ + ":6003: ")) << read.remarks[0];
  EXPECT_THROW(whole(text.substr(0, text.size() - 2)), InputError);
}

}  // namespace
}  // namespace rasmine::io
