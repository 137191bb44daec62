#include "io/jobs/job_segments.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "io/files/access.hpp"
#include "io/files/file.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace fs = std::filesystem;
namespace {

JobIndex stored_index(const fs::path& store) {
  return read_job_index(ColumnReader(job_store_file(store), kJobStoreKind, kJobStoreVersion));
}

std::unique_ptr<ColumnReader> open_unchecked(const fs::path& store, const JobSegment& segment) {
  return std::make_unique<ColumnReader>(job_segment_file(store, segment.number), kJobStoreKind,
                                        kJobStoreVersion);
}

void check_fingerprint(const ColumnReader& file, const JobSegment& segment) {
  if (file.stamp().fingerprint == segment.fingerprint) return;
  file.fail("it holds other jobs than jobs.h5 says");
}

}  // namespace

fs::path job_segment_file(const fs::path& store, std::uint64_t number) {
  return store / kJobSegmentFolder / fmt::format("jobs-{:06}.h5", number);
}

std::set<std::uint64_t> present_job_segments(const fs::path& store) {
  std::set<std::uint64_t> numbers;
  std::error_code no_folder;
  for (const fs::path& path : fs::directory_iterator(store / kJobSegmentFolder, no_folder)) {
    static const RE2 name(R"(jobs-(\d{6,15})\.h5)");
    std::uint64_t number = 0;
    if (RE2::FullMatch(path.filename().string(), name, &number)) numbers.insert(number);
  }
  return numbers;
}

std::unique_ptr<ColumnReader> open_job_segment(const fs::path& store, const JobSegment& segment) {
  std::unique_ptr<ColumnReader> file = open_unchecked(store, segment);
  check_fingerprint(*file, segment);
  return file;
}

std::uint64_t keep_as_job_segment(const fs::path& store) {
  const fs::path file = job_store_file(store);
  const std::set<std::uint64_t> present = present_job_segments(store);
  const std::uint64_t last = present.empty() ? 0 : *present.rbegin();
  std::error_code failure;
  // An append that was killed got this far.
  if (fs::equivalent(file, job_segment_file(store, last), failure) && last != 0) return last;

  const fs::path segment = job_segment_file(store, last + 1);
  const std::string temporary = segment.string().append(kTemporarySuffix);
  create_folder(segment.parent_path());
  fs::remove(temporary);
  fs::create_hard_link(fs::canonical(file), temporary, failure);
  if (failure) {
    // Some file systems have no hard links, or none between folders.
    fs::copy_file(file, temporary);
    set_access(temporary, file);
    File::open(temporary).sync();
  }
  rename_durably(temporary, segment);
  return last + 1;
}

void remove_job_segments(const fs::path& store, std::set<std::uint64_t> replaced,
                         const JobIndex& committed, Replacement& replacement) {
  PathSet used, unused;
  for (const JobSegment& segment : committed.segments) {
    used.insert(job_segment_file(store, segment.number));
    replaced.erase(segment.number);
  }
  for (const std::uint64_t number : replaced) {
    const fs::path path = job_segment_file(store, number);
    if (begins_like(path, column_file_mark(kJobStoreKind))) unused.insert(path);
  }
  replacement.finish(unused, used);
}

std::vector<fs::path> expected_job_segments(const fs::path& store) {
  std::set<std::uint64_t> numbers;
  try {
    for (const JobSegment& segment : stored_index(store).segments) numbers.insert(segment.number);
  } catch (const InputError&) {
    numbers = present_job_segments(store);
  }
  std::vector<fs::path> paths;
  paths.reserve(numbers.size());
  for (const std::uint64_t number : numbers) paths.push_back(job_segment_file(store, number));
  return paths;
}

void check_job_index(const fs::path& store) {
  for (const JobSegment& segment : stored_index(store).segments) {
    std::unique_ptr<ColumnReader> file;
    try {
      file = open_unchecked(store, segment);
    } catch (const InputError&) {
      // It is reported under its own name.
      continue;
    }
    check_fingerprint(*file, segment);
  }
}

}  // namespace rasmine::io
