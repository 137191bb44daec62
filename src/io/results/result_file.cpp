#include "io/results/result_file.hpp"

#include <fmt/core.h>

#include "io/store/snapshot.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/hash.hpp"

namespace rasmine::io {
namespace {

constexpr std::uint32_t kResultFileVersion = 1;

}  // namespace

ResultFile::ResultFile(const std::filesystem::path& store, const ResultKind& kind,
                       std::uint64_t input_fingerprint)
    : path_(store / fmt::format("{}.h5", kind.name)),
      kind_(kind),
      input_fingerprint_(input_fingerprint) {}

FileStamp ResultFile::stamp(const Json& options) const {
  return {kind_.name, kResultFileVersion,
          stable_hash(dump_json(options), combine_hashes(input_fingerprint_, kind_.method))};
}

bool ResultFile::is_current(const Json& options) const {
  return is_up_to_date(result_to_read(path_), stamp(options));
}

bool ResultFile::is_current(mpi::Communicator& comm, const Json& options) const {
  // A writer may replace it before another rank has opened it.
  return comm.any(comm.is_root() && is_current(options)) &&
         !comm.any(!comm.is_root() && !is_current(options));
}

std::unique_ptr<ColumnWriter> ResultFile::begin(mpi::Communicator& comm,
                                                const Json& options) const {
  const std::filesystem::path path = work_folder(comm, path_.parent_path()) / path_.filename();
  auto writer = std::make_unique<ColumnWriter>(comm, path, stamp(options));
  writer->write(kind_.input_column, std::vector(comm.is_root() ? 1 : 0, input_fingerprint_));
  writer->write("method", std::vector(comm.is_root() ? 1 : 0, kind_.method));
  return writer;
}

bool ResultFile::matches_input() const {
  const std::filesystem::path path = result_to_read(path_);
  return std::filesystem::exists(path) &&
         ColumnReader(path, kind_.name, kResultFileVersion)
                 .read<std::uint64_t>(kind_.input_column, 0, 1)[0] == input_fingerprint_;
}

bool ResultFile::is_by_todays_method() const {
  const ColumnReader reader = open();
  return reader.has("method") && reader.read<std::uint32_t>("method", 0, 1)[0] == kind_.method;
}

ColumnReader ResultFile::open() const {
  // `run` commits its records before its results. Until then the earlier result stands.
  if (matches_input() || (std::filesystem::exists(path_) && has_had_writer()))
    return {result_to_read(path_), kind_.name, kResultFileVersion};
  throw InputError(
      fmt::format("{0} holds no {1} for its present records: run 'rasmine {2} {0}' first",
                  path_.parent_path().string(), kind_.name, kind_.command));
}

}  // namespace rasmine::io
