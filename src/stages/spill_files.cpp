#include "stages/spill_files.hpp"

#include <fmt/core.h>

#include <set>

#include "io/store/snapshot.hpp"

namespace rasmine::stages {
namespace {

constexpr std::string_view kSpillPrefix = "spill-";

// One stage may run another while its own files are still needed.
std::multiset<std::string>& names_in_use() {
  static std::multiset<std::string> names;
  return names;
}

}  // namespace

void remove_old_spill_files(mpi::Communicator& comm, const std::filesystem::path& store) {
  if (comm.is_root() && !io::has_snapshot()) {
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(store)) {
      const std::string name = path.filename();
      if (!name.starts_with(kSpillPrefix) || !name.ends_with(io::kTemporarySuffix)) continue;
      const std::string stem = name.substr(0, name.rfind('-'));
      if (!names_in_use().contains(stem)) remove(path);
    }
  }
  comm.vote();
}

SpillFiles::SpillFiles(mpi::Communicator& comm, const std::filesystem::path& store,
                       std::string name)
    : comm_(comm), folder_(io::work_folder(comm, store)), name_(std::move(name)) {
  names_in_use().insert(std::string(kSpillPrefix) + name_);
}

SpillFiles::~SpillFiles() {
  names_in_use().extract(std::string(kSpillPrefix) + name_);
  std::error_code ignored;
  if (!is_closed_ || std::uncaught_exceptions() == 0) {
    std::filesystem::remove(path_of(comm_.rank()), ignored);
  } else if (comm_.is_root()) {
    // A failed rank that took its own file away would make a reader report that, and not the cause.
    for (int rank = 0; rank < comm_.size(); ++rank) std::filesystem::remove(path_of(rank), ignored);
  }
}

std::filesystem::path SpillFiles::path_of(std::uint64_t rank) const {
  return folder_ / fmt::format("{}{}-{}{}", kSpillPrefix, name_, rank, io::kTemporarySuffix);
}

SpillFiles::Place SpillFiles::append(std::span<const char> bytes) {
  if (!file_) file_.emplace(io::File::create(path_of(comm_.rank())));
  file_->write({bytes.data(), bytes.size()});
  written_ += bytes.size();
  return {static_cast<std::uint64_t>(comm_.rank()), written_ - bytes.size()};
}

void SpillFiles::close() {
  // Other hosts see a file's bytes once it is closed.
  file_.reset();
  comm_.vote();
  is_closed_ = true;
}

void SpillFiles::read(Place place, std::span<char> bytes) {
  if (!file_ || open_rank_ != place.rank) file_.emplace(io::File::open(path_of(place.rank)));
  open_rank_ = place.rank;
  if (file_->read_at(place.offset, bytes) != bytes.size()) {
    throw std::runtime_error(path_of(place.rank).string() +
                             " is shorter than what was written to it");
  }
}

}  // namespace rasmine::stages
