#include "io/jobs/job_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/jobs/job_segments.hpp"
#include "io/store/snapshot.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

using jobs::Job;

constexpr std::uint64_t kJobsAtOnce = 4096;
// Of a few columns. Checksums cover 64 KiB, so short reads would go over the same bytes again.
constexpr std::uint64_t kNarrowRowsAtOnce = 1 << 16;
// This bounds the memory where node lists are long, since a block is cut by its bytes.
constexpr std::size_t kBlocksAtOnce = 8;

[[noreturn]] void refuse_missing(const std::filesystem::path& file) {
  throw InputError(
      fmt::format("{} is missing. Restore it from a backup, or read all job files again with "
                  "'rasmine jobs ingest', the same options as before and --force",
                  file.string()));
}

std::filesystem::path existing_file(const std::filesystem::path& store) {
  std::error_code ignored;
  if (std::filesystem::exists(job_store_file(store), ignored)) return job_store_file(store);
  if (has_job_store(store)) refuse_missing(job_store_file(store));
  throw InputError(fmt::format(
      "{0} holds no jobs; run 'rasmine jobs ingest FILE --store {0}' first", store.string()));
}

}  // namespace

bool has_job_store(const std::filesystem::path& store) {
  std::error_code ignored;
  return (std::filesystem::exists(job_store_file(store), ignored) ||
          !present_job_segments(store).empty()) &&
         !came_after_snapshot(job_store_file(store));
}

JobStore::JobStore(std::filesystem::path store)
    : store_(std::move(store)),
      file_(existing_file(store_), kJobStoreKind, kJobStoreVersion),
      info_(read_job_info(file_)),
      index_(read_job_index(file_)) {
  for (const JobBlock& block : index_.blocks)
    first_rows_.push_back(first_rows_.back() + block.jobs);
  const std::set<std::uint64_t> present = present_job_segments(store_);
  for (const JobSegment& segment : index_.segments) {
    if (!present.contains(segment.number)) refuse_missing(job_segment_file(store_, segment.number));
  }
}

std::uint64_t JobStore::rows_before(Micros time) const {
  const auto is_begun = [time](const JobBlock& block) { return block.first.submit < time; };
  const std::size_t begun =
      std::ranges::partition_point(index_.blocks, is_begun) - index_.blocks.begin();
  if (begun == 0) return 0;
  std::uint64_t rows = first_rows_[begun - 1];
  scan_submit_times(rows, first_rows_[begun],
                    [&](Micros submit) { rows += submit < time ? 1 : 0; });
  return rows;
}

void JobStore::scan(std::uint64_t begin, std::uint64_t end, const JobSink& sink) const {
  visit_stretches(begin, end, kJobsAtOnce, [&](const JobStretch& rows) {
    for (Job& job : rows.read_jobs()) sink(std::move(job));
  });
}

void JobStore::scan_submit_times(std::uint64_t begin, std::uint64_t end,
                                 const std::function<void(Micros)>& sink) const {
  visit_stretches(begin, end, kNarrowRowsAtOnce, [&](const JobStretch& rows) {
    for (const Micros time : rows.file.read<Micros>(rows.part + "submit", rows.begin, rows.count)) {
      sink(time);
    }
  });
}

void JobStore::scan_times(std::uint64_t begin, std::uint64_t end, JobTimesVisitor visit) const {
  visit_stretches(begin, end, kNarrowRowsAtOnce,
                  [&](const JobStretch& rows) { rows.visit_times(visit); });
}

void JobStore::scan_placements(std::uint64_t begin, std::uint64_t end,
                               PlacementVisitor visit) const {
  visit_stretches(begin, end, kNarrowRowsAtOnce,
                  [&](const JobStretch& rows) { rows.visit_placements(visit); });
}

std::vector<std::uint64_t> JobStore::rows_of(std::string_view id) const {
  const std::int64_t number = jobs::number_of_id(id);
  std::vector<std::uint64_t> found;
  const auto search = [&](const JobStretch& rows) {
    const StringTable ids = rows.read_ids();
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (jobs::is_id_within(ids[i], id)) found.push_back(rows.row + i);
    }
  };
  for (std::size_t i = 0; i < index_.blocks.size(); ++i) {
    const JobBlock& block = index_.blocks[i];
    if (number == jobs::kUnknown || (block.least_id <= number && number <= block.greatest_id)) {
      visit_stretches(first_rows_[i], first_rows_[i + 1], kNarrowRowsAtOnce, search);
    }
  }
  return found;
}

void JobStore::visit_stretches(std::uint64_t begin, std::uint64_t end, std::uint64_t most_rows,
                               absl::FunctionRef<void(const JobStretch&)> visit) const {
  if (end > info_.jobs) file_.fail("a row past its last job is asked for");
  const std::vector<JobBlock>& blocks = index_.blocks;
  const auto adjoin = [](const JobBlock& a, const JobBlock& b) {
    return a.segment == b.segment && a.part == b.part && a.begin + a.jobs == b.begin;
  };
  const std::size_t most_blocks = most_rows > kJobsAtOnce ? kBlocksAtOnce : 1;
  while (begin < end) {
    const std::size_t first =
        std::ranges::upper_bound(first_rows_, begin) - first_rows_.begin() - 1;
    std::size_t last = first + 1;
    while (last < std::min(blocks.size(), first + most_blocks) &&
           adjoin(blocks[last - 1], blocks[last])) {
      ++last;
    }
    const JobBlock& block = blocks[first];
    const std::uint64_t count = std::min({end - begin, first_rows_[last] - begin, most_rows});
    visit({file_of(block), job_part_name(block.part), block.begin + begin - first_rows_[first],
           count, begin});
    begin += count;
  }
}

const ColumnReader& JobStore::file_of(const JobBlock& block) const {
  if (last_read_ == nullptr || last_read_->segment != block.segment ||
      last_read_->part != block.part) {
    last_read_ = nullptr;
    file_.close_columns();
    segment_.reset();
    if (block.segment != 0) {
      segment_ = open_job_segment(
          store_, *std::ranges::find(index_.segments, block.segment, &JobSegment::number));
    }
    last_read_ = &block;
  }
  return segment_ ? *segment_ : file_;
}

}  // namespace rasmine::io
