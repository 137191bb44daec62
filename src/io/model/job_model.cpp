#include "io/model/job_model.hpp"

#include "io/model/codec.hpp"
#include "kernels/base/huge_pages.hpp"

namespace rasmine::io {
namespace {

// The groups are most of a model, so each rank encodes its own and the root only joins the bytes.
struct GatheringWriter : codec::PayloadWriter {
  mpi::Communicator* comm = nullptr;

  void gather(const StoredGroups& groups) { gather_lists(groups); }
  void gather(const StoredRunGroups& groups) { gather_lists(groups); }

  void gather_lists(const auto& groups) {
    gather_list(groups.keys);
    gather_list(groups.histories.to_write);
  }

  // Its length counts 8-byte numbers.
  template <class List>
  void gather_list(const List& own) {
    constexpr std::uint64_t kBytesAtOnce = 2 << 20;
    length(comm->sum(std::span(own).size_bytes()) / 8);
    comm->gather_in_turns(own, kBytesAtOnce, [&](const List& part) {
      if (!part.empty()) bytes(part.data(), std::span(part).size_bytes());
    });
  }
};

std::uint64_t bytes_of_groups(const auto& history) {
  std::uint64_t bytes = 0;
  for (const auto& [keys, histories] : history.groups) {
    bytes += std::span(keys).size_bytes() + histories.to_write.size();
  }
  return bytes;
}

}  // namespace

void write_job_model(mpi::Communicator& comm, const std::filesystem::path& path,
                     const jobs::JobModel& model, std::uint64_t origin) {
  StoredJobModel stored;
  codec::store(stored, model);
  GatheringWriter writer{{StoredJobModel::kVersion, std::string(codec::kPreamble)}, &comm};
  const std::uint64_t bytes =
      comm.sum(bytes_of_groups(stored.history) + bytes_of_groups(stored.runs.value));
  if (comm.is_root()) {
    // With room for the trees and the waiting events, which takes no memory unless it is used.
    writer.out.reserve(bytes + (16 << 20));
    advise_huge(writer.out.data(), writer.out.capacity());
  }
  codec::transfer(writer, stored);
  if (!comm.is_root()) return;
  write_model_file(path,
                   {std::string(kJobModelKind), StoredJobModel::kVersion, origin, writer.out});
}

jobs::JobModel read_job_model(const std::filesystem::path& path) {
  return read_model<StoredJobModel, jobs::JobModel>(path);
}

}  // namespace rasmine::io
