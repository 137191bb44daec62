#pragma once

#include <string>
#include <vector>

#include "io/jobs/job_store.hpp"

namespace rasmine::io {

// A store without its outliers: the jobs with a time outside the believable period. Rows are
// counted as if those were not there, so whatever learns from this gets the results of a clean
// trace.
class BelievedJobs {
 public:
  // Reads the times of only those blocks that hold an outlier, or all in a store of format 1.
  explicit BelievedJobs(const JobStore& store);

  // The store's, but for `jobs`, `submitted` and `last_event`.
  const JobStoreInfo& info() const { return info_; }
  std::uint64_t outliers() const { return outliers_.size(); }
  // A sentence that counts them and names the first. Empty if there is none.
  std::string describe_outliers() const;

  std::uint64_t store_row(std::uint64_t row) const;

  // As those of JobStore.
  std::uint64_t rows_before(Micros time) const;
  void scan(std::uint64_t begin, std::uint64_t end, const JobSink& sink) const;
  void scan_submit_times(std::uint64_t begin, std::uint64_t end,
                         const std::function<void(Micros)>& sink) const;

 private:
  template <class Scan, class Sink>
  void scan_believed(std::uint64_t begin, std::uint64_t end, Scan scan, const Sink& sink) const;

  const JobStore& store_;
  JobStoreInfo info_;
  // Their rows in the store, in order.
  std::vector<std::uint64_t> outliers_;
};

}  // namespace rasmine::io
