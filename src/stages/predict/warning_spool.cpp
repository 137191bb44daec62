#include "stages/predict/warning_spool.hpp"

#include "io/results/warning_columns.hpp"
#include "mpi/dataflow.hpp"

namespace rasmine::stages {
namespace {

constexpr std::size_t kPageBytes = 256 << 10;
// Of --memory, for the pages held and for a batch. Writing a batch takes as much again.
constexpr std::uint64_t kSpoolDivisor = 16;

}  // namespace

WarningSpool::WarningSpool(Context& context)
    : comm_(context.comm),
      budget_bytes_(context.memory_bytes / kSpoolDivisor),
      files_(context.new_spill_files()) {}

void WarningSpool::begin_leg(std::size_t leg) {
  legs_.resize(std::max(legs_.size(), leg + 1));
  legs_[leg_ = leg].assign(1, {});
}

void WarningSpool::add(const predict::TestedWarning& warning) {
  Page& page = legs_[leg_].back();
  io::pack_warning(warning, page.packed);
  if (page.packed.size() < kPageBytes) return;
  if (held_bytes_ < budget_bytes_) {
    page.packed.shrink_to_fit();
    held_bytes_ += page.packed.size();
  } else {
    page.place = files_->append(page.packed);
    page.spilled_bytes = std::exchange(page.packed, {}).size();
  }
  legs_[leg_].emplace_back();
}

void WarningSpool::write(io::ColumnWriter& writer) {
  files_->close();
  std::vector<Page> pages = dist::flattened(std::move(legs_));
  auto page = pages.begin();
  for (std::size_t batch = 0; batch == 0 || comm_.any(page != pages.end()); ++batch) {
    std::vector<std::string> packed;
    for (std::uint64_t bytes = 0; page != pages.end() && bytes < budget_bytes_; ++page) {
      if (page->spilled_bytes > 0) {
        page->packed.resize(page->spilled_bytes);
        files_->read(page->place, page->packed);
      }
      bytes += packed.emplace_back(std::move(page->packed)).size();
    }
    io::write_warnings(writer, batch, packed);
  }
}

}  // namespace rasmine::stages
