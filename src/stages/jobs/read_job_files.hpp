#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/jobs/job_file.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

struct IngestedFile {
  io::JobFileSummary summary;
  // Of its first job, by which a file is known again after it has grown.
  std::uint64_t hash = 0;

  RASMINE_FIELDS(summary, hash)
};

// Gets the index of the job's file too.
using FileJobSink = std::function<void(std::size_t, jobs::Job&&)>;

// Collective. The ranks share the files out, large plain ones by ranges of bytes, and each gives
// its jobs to `sink`. If a file turns out to need one reader, every rank calls `start_again`, and
// all jobs come anew. Each file has its own options.
std::vector<IngestedFile> read_job_files(Context& context, const std::vector<std::string>& files,
                                         std::span<const io::JobReadOptions> options,
                                         const FileJobSink& sink,
                                         const std::function<void()>& start_again);

}  // namespace rasmine::stages
