#include "stages/jobs/read_job_files.hpp"

#include <boost/serialization/map.hpp>
#include <boost/serialization/utility.hpp>
#include <filesystem>
#include <numeric>

#include "kernels/jobs/fragments.hpp"
#include "mpi/partition.hpp"
#include "mpi/serialize.hpp"

namespace rasmine::stages {
namespace {

constexpr std::uint64_t kSmallestRangeBytes = 32 << 10;

struct ReadingTask {
  std::size_t file = 0;
  int rank = 0;
  // None for the whole file.
  std::optional<io::JobFileRange> range;
};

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
  for (std::size_t i = 0, turn = 0; comm.size() > 1 && i < files.size(); ++i) {
    if (sizes[i] < std::max(share / 8, 2 * kSmallestRangeBytes)) continue;
    if (static_cast<int>(turn++ % comm.size()) != comm.rank()) continue;
    divided[i] = io::is_divisible_job_file(files[i]) ? 1 : 0;
  }
  comm.sum_each(divided);
  return divided;
}

// Whole files are dealt first, and ranges of the others then fill each rank up to the mean. Pipes
// are left out.
std::vector<ReadingTask> plan_reading(const std::vector<std::uint64_t>& sizes,
                                      const std::vector<std::uint64_t>& divided, int ranks) {
  std::vector<double> costs;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    costs.push_back(divided[i] != 0 ? 0 : static_cast<double>(sizes[i]));
  }
  const std::vector<int> owners = mpi::deal_by_cost(costs, ranks);
  std::vector<std::uint64_t> loads(ranks);
  for (std::size_t i = 0; i < sizes.size(); ++i) loads[owners[i]] += divided[i] != 0 ? 0 : sizes[i];

  const std::uint64_t mean = std::reduce(sizes.begin(), sizes.end()) / ranks + 1;
  std::vector<ReadingTask> tasks;
  int rank = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (divided[i] == 0 && sizes[i] > 0) tasks.push_back({i, owners[i], std::nullopt});
    for (std::uint64_t begin = 0; divided[i] != 0 && begin < sizes[i];) {
      while (loads[rank] >= mean) ++rank;
      const std::uint64_t end =
          std::min(sizes[i], begin + std::max(mean - loads[rank], kSmallestRangeBytes));
      tasks.push_back({i, rank, io::JobFileRange{begin, end}});
      loads[rank] += end - begin;
      begin = end;
    }
  }
  return tasks;
}

// By task. A range that could not be read by itself is left out.
std::map<std::size_t, IngestedFile> run_reading(Context& context,
                                                const std::vector<std::string>& files,
                                                const std::vector<ReadingTask>& tasks,
                                                std::span<const io::JobReadOptions> options,
                                                const FileJobSink& sink) {
  Progress progress(context, "reading jobs");
  std::map<std::size_t, IngestedFile> results;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const auto& [file, rank, range] = tasks[i];
    if (rank != context.comm.rank()) continue;
    std::uint64_t hash = 0;
    const io::JobSink add = [&](jobs::Job&& job) {
      if (hash == 0 && !jobs::is_fragment(job)) hash = jobs::core_hash_of(job);
      sink(tasks[i].file, std::move(job));
    };
    const std::optional<io::JobFileSummary> summary =
        range ? io::read_job_range(files[file], *range, options[file], add)
              : io::read_job_file(files[file], options[file], add);
    if (summary) results[i] = {*summary, hash};
    progress.update(i + 1, tasks.size());
  }
  for (auto& theirs : mpi::all_gather_objects(context.comm, results)) results.merge(theirs);
  return results;
}

}  // namespace

std::vector<IngestedFile> read_job_files(Context& context, const std::vector<std::string>& files,
                                         std::span<const io::JobReadOptions> options,
                                         const FileJobSink& sink,
                                         const std::function<void()>& start_again) {
  mpi::Communicator& comm = context.comm;
  const std::vector<std::uint64_t> sizes = sizes_of(comm, files);
  std::vector<std::uint64_t> divided = files_to_divide(comm, files, sizes);
  std::vector<IngestedFile> sources(files.size());
  for (bool is_settled = false; !is_settled;) {
    const std::vector<ReadingTask> tasks = plan_reading(sizes, divided, comm.size());
    const auto results = run_reading(context, files, tasks, options, sink);
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const auto& [file, rank, range] = tasks[i];
      if (!results.contains(i)) {
        divided[file] = 0;
      } else if (range && range->begin > 0) {
        sources[file].summary.append(results.at(i).summary);
      } else {
        sources[file] = results.at(i);
      }
    }
    is_settled = results.size() == tasks.size();
    if (!is_settled) start_again();
  }
  // These come last, since they cannot be read twice.
  std::vector<ReadingTask> pipes;
  for (std::size_t file = 0; file < files.size(); ++file) {
    if (divided[file] != 0) sources[file].summary.conclude(options[file]);
    if (sizes[file] == 0) pipes.push_back({file, 0, std::nullopt});
  }
  if (pipes.empty()) return sources;
  for (auto& [i, result] : run_reading(context, files, pipes, options, sink)) {
    sources[pipes[i].file] = std::move(result);
  }
  return sources;
}

}  // namespace rasmine::stages
