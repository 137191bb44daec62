#include "io/store/spill_files.hpp"

#include <fmt/core.h>

#include <optional>

#include "io/files/file.hpp"
#include "io/store/snapshot.hpp"

namespace rasmine::io {
namespace {

constexpr std::string_view kSpillPrefix = "spill-";

class SpillFilesInFolder final : public dist::SpillFiles {
 public:
  // `stem` is the path of each file up to the rank's number.
  SpillFilesInFolder(mpi::Communicator& comm, std::string stem)
      : comm_(comm), stem_(std::move(stem)) {}

  ~SpillFilesInFolder() override {
    std::error_code ignored;
    if (!is_closed_ || std::uncaught_exceptions() == 0) {
      if (written_ > 0 || file_) std::filesystem::remove(path_of(comm_.rank()), ignored);
    } else if (comm_.is_root()) {
      // If a failed rank took its own file away, a reader would report that, and not the cause.
      for (int rank = 0; rank < comm_.size(); ++rank) {
        std::filesystem::remove(path_of(rank), ignored);
      }
    }
  }

  Place append(std::span<const char> bytes) override {
    if (!file_) file_.emplace(File::create(path_of(comm_.rank())));
    file_->write({bytes.data(), bytes.size()});
    written_ += bytes.size();
    return {static_cast<std::uint64_t>(comm_.rank()), written_ - bytes.size()};
  }

  void close() override {
    // Other hosts see a file's bytes once it is closed.
    file_.reset();
    comm_.vote();
    is_closed_ = true;
  }

  void read(Place place, std::span<char> bytes) override {
    if (!file_ || open_rank_ != place.rank) file_.emplace(File::open(path_of(place.rank)));
    open_rank_ = place.rank;
    if (file_->read_at(place.offset, bytes) != bytes.size()) {
      throw std::runtime_error(path_of(place.rank) + " is shorter than what was written to it");
    }
  }

 private:
  std::string path_of(std::uint64_t rank) const {
    return fmt::format("{}{}{}", stem_, rank, kTemporarySuffix);
  }

  mpi::Communicator& comm_;
  std::string stem_;
  // The one being written, and then the one read last.
  std::optional<File> file_;
  std::uint64_t open_rank_ = 0;
  std::uint64_t written_ = 0;
  bool is_closed_ = false;
};

}  // namespace

void spill_into(dist::Runtime& runtime, const std::filesystem::path& store) {
  mpi::Communicator& comm = runtime.comm;
  if (comm.is_root() && !has_snapshot()) {
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(store)) {
      const std::string name = path.filename();
      if (name.starts_with(kSpillPrefix) && name.ends_with(kTemporarySuffix)) remove(path);
    }
  }
  comm.vote();
  runtime.new_spill_files = [&comm, store, made = 0]() mutable {
    return std::make_unique<SpillFilesInFolder>(
        comm, work_folder(comm, store) / fmt::format("{}{}-", kSpillPrefix, made++));
  };
}

}  // namespace rasmine::io
