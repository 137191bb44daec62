#include "io/jobs/job_store.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "io/jobs/job_resources.hpp"
#include "kernels/base/random.hpp"
#include "kernels/jobs/attempts.hpp"
#include "support/scratch_folder.hpp"

namespace rasmine::io {
namespace {

using jobs::Job;

Job random_attempt(Random& random, std::uint64_t number) {
  const std::array endings{"", "_4", "_41", "+1", ".pbs1", "[4].pbs1", "x"};
  Job job;
  job.id = fmt::format("{}{}", number, endings[random.below(endings.size())]);
  job.state = std::array{"FAILED", "RUNNING", "REQUEUED"}[random.below(3)];
  job.start = random.below(3);
  if (job.state != "RUNNING") job.end = 5;
  if (random.chance(0.5)) job.name = "wing";
  if (random.chance(0.5)) job.node_list = fmt::format("cn[1-{}]", 1 + random.below(20));
  if (random.chance(0.5)) job.gpus = random.below(3);
  job.is_from_format_1 = random.chance(0.5);
  return job;
}

void write_store(const std::string& folder, std::span<const Job> all, Random& random) {
  mpi::Communicator alone;
  ColumnWriter file(alone, job_store_file(folder),
                    {std::string(kJobStoreKind), kJobStoreVersion, 0});
  JobStoreInfo info;
  info.jobs = all.size();
  JobIndex index;
  for (std::uint64_t part = 0; !all.empty(); ++part) {
    const auto share = all.first(std::min<std::size_t>(all.size(), 1 + random.below(300)));
    write_job_part(file, part, share);
    for (std::size_t i = 0; i < share.size(); ++i) {
      if (i == 0 || random.chance(0.1)) {
        index.blocks.emplace_back().part = part;
        index.blocks.back().begin = i;
      }
      index.blocks.back().add(share[i]);
    }
    all = all.subspan(share.size());
  }
  file.write_text("info", to_text(info));
  file.write_text("index", to_text(index));
  file.commit();
}

TEST(JobStore, FindsIdsAndPlacementsAsAPlainSearchDoes) {
  Random random(1);
  std::vector<Job> all;
  for (std::uint64_t i = 0; i < 1000; ++i) {
    all.push_back(random_attempt(random, random.chance(0.02) ? random.below(300) : i / 4));
    all.back().submit = i;
    // Some parts then have no such columns.
    if (i > 400) all.back().node_list.clear(), all.back().gpus = jobs::kUnknown;
  }
  const testing::ScratchFolder folder;
  write_store(folder.path(), all, random);
  const JobStore store(folder.path());

  for (int number = 0; number < 300; number += 3) {
    for (const char* ending : {"", "_4", "[4]"}) {
      const std::string id = fmt::format("{}{}", number, ending);
      std::vector<std::uint64_t> rows;
      for (std::size_t row = 0; row < all.size(); ++row) {
        for (const char* rest : {"", "_4", "_41", "+1", ".pbs1", "[4].pbs1"}) {
          if (all[row].id == id + rest) rows.push_back(row);
        }
      }
      EXPECT_EQ(store.rows_of(id), rows) << id;
    }
  }
  std::uint64_t next = 17;
  store.scan_placements(17, 990, [&](const JobPlacement& placed) {
    const Job& job = all[next];
    EXPECT_EQ(placed.row, next++);
    EXPECT_TRUE(std::tie(placed.start, placed.end, placed.nodes, placed.gpus, placed.id,
                         placed.state, placed.node_list) == std::tie(job.start, job.end, job.nodes,
                                                                     job.gpus, job.id, job.state,
                                                                     job.node_list));
  });
  EXPECT_EQ(next, 990U);
  std::vector<Job> scanned;
  store.scan([&](Job&& job) { scanned.push_back(std::move(job)); });
  EXPECT_TRUE(scanned == all);
}

TEST(JobStore, RowsMergeAlikeInAnyOrderAndInParts) {
  Random random(2);
  for (int round = 0; round < 200; ++round) {
    std::vector<Job> whole;
    std::array<std::vector<Job>, 3> parts;
    for (int i = 0; i < 40; ++i) {
      whole.push_back(random_attempt(random, 1));
      whole.back().cluster = std::array{"", "alpha", "beta"}[random.below(3)];
      parts[random.below(3)].push_back(whole.back());
    }
    std::vector<Job> pieced;
    for (std::vector<Job>& part : parts) {
      jobs::merge_attempts(part);
      pieced.insert(pieced.begin(), part.begin(), part.end());
    }
    for (std::vector<Job>* rows : {&whole, &pieced}) {
      jobs::merge_attempts(*rows);
      jobs::settle_attempts(*rows);
    }
    EXPECT_TRUE(whole == pieced);
  }
}

TEST(JobAllocation, HostListsOfOtherSchedulers) {
  for (const char* text : {"a1,b2", "a1/0*8+b2/0*8+a1/1", "a1/0-3,5+b2/0", "8*a1:8*b2", "a1 b2",
                           "['a1', 'b2']", "(a1:ncpus=8)+(b2:ncpus=8:mem=1gb)", "a1, b2"}) {
    EXPECT_EQ(as_host_list(text), "a1,b2") << text;
  }
  EXPECT_EQ(as_host_list("None assigned"), "");
}

TEST(JobAllocation, GpusCountOnce) {
  for (const char* text :
       {"cpu=8,gres/gpu=3", "gres/gpu:a100=3,gres/gpu=3,gres/gpumem=80G",
        "gres/gpu:a100=1,gres/gpu:1g.5gb=2", "gpu:3", "gpu:a100:3(IDX:0-2)", "7696487:3,mps:100"}) {
    EXPECT_EQ(count_gpus(text), 3) << text;
  }
  EXPECT_EQ(count_gpus("cpu=8,gres/gpuutil=50"), 0);
  EXPECT_EQ(count_gpus("billing=4+"), jobs::kUnknown);
}

}  // namespace
}  // namespace rasmine::io
