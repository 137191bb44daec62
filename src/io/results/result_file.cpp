#include "io/results/result_file.hpp"

#include <fmt/core.h>

#include "io/store/snapshot.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/hash.hpp"

namespace rasmine::io {
namespace {

constexpr std::uint32_t kResultFileVersion = 1;

const char* fingerprint_column(const Stage& stage) {
  return stage.input == StageInput::kJobs ? "jobs_fingerprint" : "store_fingerprint";
}

}  // namespace

ResultFile::ResultFile(const std::filesystem::path& store, const Stage& stage,
                       std::uint64_t input_fingerprint)
    : path_(store / fmt::format("{}.h5", stage.name)),
      stage_(stage),
      input_fingerprint_(input_fingerprint) {}

FileStamp ResultFile::stamp(const Json& options) const {
  return {stage_.name, kResultFileVersion,
          stable_hash(dump_json(options), combine_hashes(input_fingerprint_, stage_.method))};
}

bool ResultFile::is_current(mpi::Communicator& comm, const Json& options) const {
  const auto holds = [&] { return is_up_to_date(result_to_read(path_), stamp(options)); };
  // A writer may replace it before another rank has opened it.
  return comm.any(comm.is_root() && holds()) && !comm.any(!comm.is_root() && !holds());
}

ColumnWriter& ResultFile::Output::file() {
  if (writer) return *writer;
  const std::filesystem::path folder = work_folder(comm, result.path_.parent_path());
  writer =
      std::make_unique<ColumnWriter>(comm, folder / result.path_.filename(), result.stamp(options));
  const std::size_t rows = comm.is_root() ? 1 : 0;
  writer->write(fingerprint_column(result.stage_), std::vector(rows, result.input_fingerprint_));
  writer->write("method", std::vector(rows, result.stage_.method));
  return *writer;
}

bool ResultFile::matches_input() const {
  const std::filesystem::path path = result_to_read(path_);
  return std::filesystem::exists(path) &&
         ColumnReader(path, stage_.name, kResultFileVersion)
                 .read<std::uint64_t>(fingerprint_column(stage_), 0, 1)[0] == input_fingerprint_;
}

bool ResultFile::is_by_todays_method() const {
  const ColumnReader reader = open();
  return reader.has("method") && reader.read<std::uint32_t>("method", 0, 1)[0] == stage_.method;
}

ColumnReader ResultFile::open() const {
  // `run` commits its records before its results. Until then the earlier result stands.
  if (matches_input() || (std::filesystem::exists(path_) && has_had_writer()))
    return {result_to_read(path_), stage_.name, kResultFileVersion};
  throw InputError(
      fmt::format("{0} holds no {1} for its present records: run 'rasmine {2} {0}' first",
                  path_.parent_path().string(), stage_.name, stage_.command));
}

}  // namespace rasmine::io
