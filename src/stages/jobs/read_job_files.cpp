#include "stages/jobs/read_job_files.hpp"

#include <boost/serialization/map.hpp>
#include <boost/serialization/utility.hpp>
#include <filesystem>
#include <numeric>

#include "kernels/jobs/attempts.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/input_splits.hpp"

namespace rasmine::stages {
namespace {

using IngestedFiles = std::map<std::size_t, IngestedFile>;

// 0 for standard input and pipes, which only the root has.
std::vector<std::uint64_t> sizes_of(mpi::Communicator& comm,
                                    const std::vector<std::string>& files) {
  std::vector<std::uint64_t> sizes(files.size());
  for (std::size_t i = 0; comm.is_root() && i < files.size(); ++i) {
    std::error_code no_size;
    const std::uintmax_t size = std::filesystem::file_size(files[i], no_size);
    sizes[i] = no_size || files[i] == "-" ? 0 : size;
  }
  comm.broadcast(sizes);
  return sizes;
}

// 1 for each file that can be divided, and is large enough to unbalance the ranks.
std::vector<std::uint64_t> files_to_divide(mpi::Communicator& comm,
                                           const std::vector<std::string>& files,
                                           const std::vector<std::uint64_t>& sizes) {
  const std::uint64_t share = std::reduce(sizes.begin(), sizes.end()) / comm.size();
  std::vector<std::uint64_t> divided(files.size());
  for (std::size_t i = 0; comm.size() > 1 && i < files.size(); ++i) {
    if (sizes[i] < std::max(share / 8, 2 * dist::kSmallestSplitBytes)) continue;
    if (dist::owner_of(comm, i) != comm.rank()) continue;
    divided[i] = io::is_divisible_job_file(files[i]) ? 1 : 0;
  }
  comm.sum_each(divided);
  return divided;
}

// Sets `failed` for the file of a range that could not be read by itself.
IngestedFiles read_splits(Context& context, const std::vector<std::string>& files,
                          const std::vector<dist::InputSplit>& splits,
                          std::span<const io::JobReadOptions> options, const FileJobSink& sink,
                          std::span<std::uint64_t> failed) {
  Progress progress(context, "reading jobs");
  IngestedFiles results;
  for (const dist::InputSplit& split : splits) {
    const auto& [file, bytes] = split;
    std::uint64_t hash = 0;
    const io::JobSink add = [&](jobs::Job&& job) {
      if (hash == 0 && !jobs::is_fragment(job)) hash = jobs::core_hash_of(job);
      sink(split.file, std::move(job));
    };
    const std::optional<io::JobFileSummary> summary =
        bytes ? io::read_job_range(files[file], {bytes->begin, bytes->end}, options[file], add)
              : io::read_job_file(files[file], options[file], add);
    if (summary) results[file] = {*summary, hash};
    failed[file] = summary ? 0 : 1;
    progress.update(results.size(), splits.size());
  }
  return results;
}

void append_later_ranges(IngestedFiles& earlier, IngestedFiles& later) {
  earlier.merge(later);
  for (const auto& [file, range] : later) earlier[file].summary.append(range.summary);
}

}  // namespace

std::vector<IngestedFile> read_job_files(Context& context, const std::vector<std::string>& files,
                                         std::span<const io::JobReadOptions> options,
                                         const FileJobSink& sink,
                                         const std::function<void()>& start_again) {
  mpi::Communicator& comm = context.comm;
  const std::vector<std::uint64_t> sizes = sizes_of(comm, files);
  std::vector<std::uint64_t> divided = files_to_divide(comm, files, sizes);
  std::vector<std::uint64_t> failed;
  IngestedFiles results;
  for (;; start_again()) {
    failed.assign(files.size(), 0);
    const auto splits = dist::input_splits(sizes, divided, comm.rank(), comm.size());
    results = read_splits(context, files, splits, options, sink, failed);
    comm.sum_each(failed);
    if (std::reduce(failed.begin(), failed.end()) == 0) break;
    for (std::size_t file = 0; file < files.size(); ++file) {
      if (failed[file] != 0) divided[file] = 0;
    }
  }
  // These come last, since they cannot be read twice.
  std::vector<dist::InputSplit> pipes;
  for (std::size_t file = 0; comm.is_root() && file < files.size(); ++file) {
    if (sizes[file] == 0) pipes.push_back({file});
  }
  results.merge(read_splits(context, files, pipes, options, sink, failed));
  std::vector<IngestedFile> sources;
  for (auto& [file, source] : dist::all_reduce(comm, std::move(results), append_later_ranges)) {
    if (divided[file] != 0) source.summary.conclude(options[file]);
    sources.push_back(std::move(source));
  }
  return sources;
}

}  // namespace rasmine::stages
