#include "stages/ranking/mark_store.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/base/hash.hpp"
#include "kernels/base/huge_pages.hpp"

namespace rasmine::stages {
namespace {

// No valid UTF-8 holds this byte.
constexpr char kEndOfName = '\xff';
constexpr std::uint64_t kFewestMarksRead = 128;

}  // namespace

class MarkStore::RunReader {
 public:
  RunReader(dist::SpillFiles& files, SpilledRun run, std::uint64_t marks_at_once)
      : files_(files), rest_(run), marks_at_once_(marks_at_once) {}

  void take(std::uint32_t node, std::vector<Mark>& marks) {
    while ((next_ < buffer_.size() || refill()) && buffer_[next_].node == node) {
      marks.push_back(buffer_[next_++]);
    }
  }

 private:
  bool refill() {
    if (rest_.marks == 0) return false;
    buffer_.resize(std::min(rest_.marks, marks_at_once_));
    const std::size_t bytes = buffer_.size() * sizeof(Mark);
    files_.read(rest_.place, {reinterpret_cast<char*>(buffer_.data()), bytes});
    rest_.place.offset += bytes;
    rest_.marks -= buffer_.size();
    next_ = 0;
    return true;
  }

  dist::SpillFiles& files_;
  SpilledRun rest_;
  std::uint64_t marks_at_once_;
  std::vector<Mark> buffer_;
  std::size_t next_ = 0;
};

MarkStore::MarkStore(Context& context)
    : comm_(context.comm),
      // Sorting takes as much again.
      most_held_(context.memory_bytes / 4 / sizeof(Mark)),
      files_(context.new_spill_files()),
      outgoing_(comm_.size()),
      outgoing_names_(comm_.size()),
      aliases_made_(comm_.size()),
      node_of_alias_(comm_.size()) {}

MarkStore::Address MarkStore::address(std::string_view node) {
  const auto owner = static_cast<int>(stable_hash(node) % comm_.size());
  outgoing_names_[owner].append(node).push_back(kEndOfName);
  return {owner, aliases_made_[owner]++};
}

void MarkStore::exchange() {
  const std::size_t ranks = comm_.size();
  const auto names =
      comm_.exchange(std::exchange(outgoing_names_, std::vector<std::string>(ranks)));
  auto marks = comm_.exchange(std::exchange(outgoing_, std::vector<std::vector<Mark>>(ranks)));
  for (std::size_t from = 0; from < ranks; ++from) {
    for (std::string_view rest = names[from]; !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find(kEndOfName));
      const auto [entry, is_new] = node_of_name_.try_emplace(
          absl::string_view(name.data(), name.size()), static_cast<std::uint32_t>(nodes_.size()));
      if (is_new) nodes_.push_back(name);
      node_of_alias_[from].push_back(entry->second);
      rest.remove_prefix(name.size() + 1);
    }
    if (marks[from].empty()) continue;
    for (Mark& mark : marks[from]) mark.node = node_of_alias_[from][mark.node];
    held_ += marks[from].size();
    received_.push_back(std::move(marks[from]));
    if (held_ > most_held_) spill();
  }
}

std::vector<Mark> MarkStore::take_sorted() {
  std::vector<std::uint64_t> begins(nodes_.size() + 1);
  for (const std::vector<Mark>& part : received_) {
    for (const Mark& mark : part) ++begins[mark.node + 1];
  }
  std::partial_sum(begins.begin(), begins.end(), begins.begin());
  std::vector<Mark> sorted;
  reserve_huge(sorted, held_);
  sorted.resize(std::exchange(held_, 0));
  for (const std::vector<Mark>& part : std::exchange(received_, {})) {
    for (std::size_t i = 0; i < part.size(); ++i) {
      if (i + 2 * kLookAhead < part.size()) {
        __builtin_prefetch(&begins[part[i + 2 * kLookAhead].node]);
        __builtin_prefetch(&sorted[begins[part[i + kLookAhead].node]], 1);
      }
      sorted[begins[part[i].node]++] = part[i];
    }
  }
  return sorted;
}

void MarkStore::spill() {
  const std::vector<Mark> run = take_sorted();
  runs_.push_back(
      {files_->append({reinterpret_cast<const char*>(run.data()), run.size() * sizeof(Mark)}),
       run.size()});
}

void MarkStore::close() {
  node_of_name_ = {};
  node_of_alias_ = {};
  if (runs_.empty()) sorted_ = take_sorted();
  if (held_ > 0) spill();
  files_->close();
}

void MarkStore::for_each_node(absl::FunctionRef<void(std::uint32_t, std::span<const Mark>)> visit) {
  if (runs_.empty()) {
    for (std::size_t begin = 0, end = 0; begin < sorted_.size(); begin = end) {
      while (end < sorted_.size() && sorted_[end].node == sorted_[begin].node) ++end;
      visit(sorted_[begin].node, std::span(sorted_).subspan(begin, end - begin));
    }
    return;
  }
  std::vector<RunReader> readers;
  readers.reserve(runs_.size());
  for (const SpilledRun& run : runs_) {
    readers.emplace_back(*files_, run, std::max(most_held_ / runs_.size(), kFewestMarksRead));
  }
  std::vector<Mark> marks;
  for (std::uint32_t node = 0; node < nodes_.size(); ++node) {
    marks.clear();
    for (RunReader& reader : readers) reader.take(node, marks);
    visit(node, marks);
  }
}

}  // namespace rasmine::stages
