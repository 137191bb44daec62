#include "io/jobs/believed_jobs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/base/text.hpp"

namespace rasmine::io {
namespace {

BelievablePeriod believable_period_of(const JobStore& store) {
  std::vector<Burst> bursts;
  jobs::JobBursts unindexed;
  for (std::size_t i = 0; i < store.index().blocks.size(); ++i) {
    const jobs::JobBursts& own = store.index().blocks[i].bursts;
    bursts.insert(bursts.end(), own.begin(), own.end());
    if (!own.empty()) continue;
    store.scan_times(store.first_row_of(i), store.first_row_of(i + 1),
                     [&](const jobs::JobTimes& times) { jobs::add_times(times, unindexed); });
  }
  bursts.insert(bursts.end(), unindexed.begin(), unindexed.end());
  return believable_period(std::move(bursts));
}

}  // namespace

BelievedJobs::BelievedJobs(const JobStore& store) : store_(store), info_(store.info()) {
  const BelievablePeriod believable = believable_period_of(store);
  if (believable.outliers == 0) return;
  Period submitted{kNever, 0};
  Micros last_event = 0;
  const auto believe = [&](Period submits, Micros event) {
    submitted = {std::min(submitted.first, submits.first), std::max(submitted.last, submits.last)};
    last_event = std::max(last_event, event);
  };
  for (std::size_t i = 0; i < store.index().blocks.size(); ++i) {
    const JobBlock& block = store.index().blocks[i];
    if (!block.bursts.empty() && believable.holds(block.bursts.front().first) &&
        believable.holds(block.bursts.back().last)) {
      believe({block.first.submit, block.last_submit}, block.last_event);
      continue;
    }
    std::uint64_t row = store.first_row_of(i);
    store.scan_times(row, row + block.jobs, [&](const jobs::JobTimes& times) {
      if (jobs::is_outlier(times, believable)) {
        outliers_.push_back(row);
      } else {
        believe({times.submit, times.submit}, times.end == kNever ? times.submit : times.end);
      }
      ++row;
    });
  }
  // Where every job has one wrong time, none is the exception.
  if (outliers_.size() == info_.jobs) outliers_.clear();
  if (outliers_.empty()) return;
  info_.jobs -= outliers_.size();
  info_.submitted = submitted;
  info_.last_event = last_event;
}

std::string BelievedJobs::describe_outliers() const {
  if (outliers_.empty()) return "";
  jobs::Job first;
  store_.scan(outliers_[0], outliers_[0] + 1, [&](jobs::Job&& job) { first = std::move(job); });
  std::string times = "submitted " + format_time(first.submit);
  if (first.start < first.submit) times += ", started " + format_time(first.start);
  if (first.end != kNever) times += ", ended " + format_time(first.end);
  return fmt::format(
      "{} dated far from the others, as by a wrong clock: kept, but not learnt from or scored. "
      "The first is {}, {}",
      counted(outliers_.size(), "job"), abbreviated(first.id, 60), times);
}

std::uint64_t BelievedJobs::store_row(std::uint64_t row) const {
  const auto comes_first = [&](const std::uint64_t& outlier) {
    const auto outliers_before = static_cast<std::uint64_t>(&outlier - outliers_.data());
    return outlier - outliers_before <= row;
  };
  return row + (std::ranges::partition_point(outliers_, comes_first) - outliers_.begin());
}

std::uint64_t BelievedJobs::rows_before(Micros time) const {
  const std::uint64_t rows = store_.rows_before(time);
  return rows - (std::ranges::lower_bound(outliers_, rows) - outliers_.begin());
}

template <class Scan, class Sink>
void BelievedJobs::scan_believed(std::uint64_t begin, std::uint64_t end, Scan scan,
                                 const Sink& sink) const {
  if (outliers_.empty()) return scan(begin, end, sink);
  if (begin >= end) return;
  const std::uint64_t first = store_row(begin);
  std::uint64_t row = first;
  auto outlier = std::ranges::lower_bound(outliers_, row);
  scan(first, store_row(end - 1) + 1, [&](auto&& value) {
    if (outlier != outliers_.end() && *outlier == row) {
      ++outlier;
    } else {
      sink(std::forward<decltype(value)>(value));
    }
    ++row;
  });
}

void BelievedJobs::scan(std::uint64_t begin, std::uint64_t end, const JobSink& sink) const {
  scan_believed(
      begin, end, [&](auto first, auto last, const JobSink& to) { store_.scan(first, last, to); },
      sink);
}

void BelievedJobs::scan_submit_times(std::uint64_t begin, std::uint64_t end,
                                     const std::function<void(Micros)>& sink) const {
  scan_believed(begin, end, std::bind_front(&JobStore::scan_submit_times, &store_), sink);
}

}  // namespace rasmine::io
