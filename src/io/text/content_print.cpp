#include "io/text/content_print.hpp"

#include <algorithm>
#include <bit>

#include "kernels/base/hash.hpp"

namespace rasmine::io {
namespace {

constexpr std::uint64_t kPageBytes = ContentPrint::kPageBytes;

std::uint64_t page_after(std::uint64_t page) {
  return page + std::max<std::uint64_t>(1, page / 8);
}

std::uint64_t front_hash(std::uint64_t length, std::string_view last_bytes) {
  return length < kPageBytes ? stable_hash(last_bytes.substr(0, std::bit_floor(length))) : 0;
}

}  // namespace

bool ContentPrint::is_front_of(const ContentPrint& longer) const {
  return !pages.empty() && length < longer.length &&
         std::ranges::mismatch(pages, longer.pages).in1 == pages.end();
}

void ContentPrint::extend(const ContentPrint& next) {
  pages.insert(pages.end(), next.pages.begin(), next.pages.end());
  length = next.length;
  tail = next.tail;
  front = next.front;
}

void PrintIndex::add(const ContentPrint& print, std::uint64_t id) {
  if (print.length == 0) return;
  ids_by_hash_[print.pages.empty() ? print.tail : print.pages.front()].push_back(id);
  if (print.pages.empty()) lengths_by_front_[print.front].insert(print.length);
}

std::vector<std::uint64_t> PrintIndex::find(std::string_view head) const {
  std::set<std::size_t> lengths{kPageBytes};
  const auto add_lengths = [&](std::uint64_t front) {
    const auto found = lengths_by_front_.find(front);
    if (found != lengths_by_front_.end())
      lengths.insert(found->second.begin(), found->second.end());
  };
  add_lengths(0);
  for (std::size_t bytes = 1; bytes <= head.size() && !lengths_by_front_.empty(); bytes *= 2) {
    add_lengths(stable_hash(head.substr(0, bytes)));
  }
  std::vector<std::uint64_t> ids;
  for (const std::size_t length : lengths) {
    if (length > head.size()) break;
    const auto found = ids_by_hash_.find(stable_hash(head.substr(0, length)));
    if (found != ids_by_hash_.end())
      ids.insert(ids.end(), found->second.begin(), found->second.end());
  }
  return ids;
}

ContentPrint print_of(const File& file, std::uint64_t offset, std::uint64_t length) {
  std::string bytes;
  const auto hash_up_to = [&](std::uint64_t end) {
    const std::uint64_t count = std::min(end, kPageBytes);
    bytes = file.bytes_at(offset + end - count, count);
    return stable_hash(bytes);
  };
  ContentPrint print{length, {}, hash_up_to(length)};
  print.front = front_hash(length, bytes);
  for (std::uint64_t page = 0; (page + 1) * kPageBytes <= length; page = page_after(page)) {
    print.pages.push_back(hash_up_to((page + 1) * kPageBytes));
  }
  return print;
}

ContentPrinter::ContentPrinter(std::uint64_t offset, std::string_view before)
    : last_bytes_(before) {
  print_.length = offset;
  while ((next_page_ + 1) * kPageBytes <= offset) next_page_ = page_after(next_page_);
}

void ContentPrinter::add(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::uint64_t page_end = (next_page_ + 1) * kPageBytes;
    const std::string_view part = bytes.substr(0, page_end - print_.length);
    bytes.remove_prefix(part.size());
    print_.length += part.size();
    last_bytes_.append(part.substr(part.size() - std::min(part.size(), kPageBytes)));
    last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), kPageBytes));
    if (print_.length == page_end) {
      print_.pages.push_back(stable_hash(last_bytes_));
      next_page_ = page_after(next_page_);
    }
  }
}

ContentPrint ContentPrinter::print() const {
  return {print_.length, print_.pages, stable_hash(last_bytes_),
          front_hash(print_.length, last_bytes_)};
}

}  // namespace rasmine::io
