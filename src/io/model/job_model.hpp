#pragma once

#include <filesystem>

#include "io/model/schema.hpp"
#include "kernels/jobs/predictor.hpp"
#include "mpi/communicator.hpp"

namespace rasmine::io {

inline constexpr std::string_view kJobModelKind = StoredJobModel::kKind;

// Collective. Writes the root's model, with the groups of all ranks' histories put end to end.
void write_job_model(mpi::Communicator& comm, const std::filesystem::path& path,
                     const jobs::JobModel& model, std::uint64_t origin);

// Throws InputError for anything but a sound model.
jobs::JobModel read_job_model(const std::filesystem::path& path);

}  // namespace rasmine::io
