#include "kernels/predict/history/failures.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace rasmine::predict {
namespace {

constexpr std::size_t kMostReporters = 32;

// The first word of a detail, which its types, its reporters and its location follow.
struct DetailSizes {
  std::uint64_t types : 24;
  std::uint64_t reporters : 8;
  std::uint64_t location_bytes : 32;
};

}  // namespace

std::array<bool, kPlaceLevels> FailureDetail::struck(std::string_view location,
                                                     PlaceCache& place_cache) const {
  const bool reported = std::ranges::count(reporters, place_id(location)) > 0;
  const std::array<PlaceId, kPlaceLevels> own = place_cache.find(first_location).levels;
  const std::array<PlaceId, kPlaceLevels> other = place_cache.find(location).levels;
  std::array<bool, kPlaceLevels> same{};
  for (std::size_t level = 0; level < kPlaceLevels; ++level) {
    same[level] = reported || (own[level] != kMachine && own[level] == other[level]);
  }
  return same;
}

FailureDetail FailureList::detail_at(std::uint32_t begin) const {
  const auto sizes = std::bit_cast<DetailSizes>(details[begin]);
  const std::uint64_t* types = details.data() + begin + 1;
  const std::uint64_t* reporters = types + sizes.types;
  return {{types, sizes.types},
          {reporters, sizes.reporters},
          {reinterpret_cast<const char*>(reporters + sizes.reporters), sizes.location_bytes}};
}

std::uint32_t FailureList::add_detail(const FailureDetail& detail) {
  const auto& [types, reporters, location] = detail;
  const std::size_t begin = details.size();
  details.push_back(
      std::bit_cast<std::uint64_t>(DetailSizes{types.size(), reporters.size(), location.size()}));
  details.insert(details.end(), types.begin(), types.end());
  details.insert(details.end(), reporters.begin(), reporters.end());
  const std::size_t text = details.size();
  details.resize(text + (location.size() + 7) / 8);
  std::ranges::copy(location, reinterpret_cast<char*>(details.data() + text));
  return begin;
}

FailureList FailureList::take_within(const Periods& periods) {
  FailureList taken;
  std::erase_if(failures, [&](const Failure& failure) {
    if (!contains(periods, failure.time)) return false;
    taken.failures.emplace_back(failure).detail = taken.add_detail(detail_at(failure.detail));
    return true;
  });
  return taken;
}

void FailureBuilder::Growing::add_type(std::uint64_t type) {
  const auto at = std::ranges::lower_bound(types, type);
  if (at == types.end() || *at != type) types.insert(at, type);
}

void FailureBuilder::Growing::add_reporter(PlaceId reporter) {
  if (reporters.size() >= kMostReporters || reporter == kMachine) return;
  if (std::ranges::count(reporters, reporter) == 0) reporters.push_back(reporter);
}

void FailureBuilder::add_fatal_piece(const Piece& piece, PlaceId place, std::string_view location) {
  const bool is_event = place == kMachine ? piece.starts_event() : piece.starts_run();
  if (target_ == Target::kEvent && !is_event) return;
  const auto [entry, is_first] = growing_.try_emplace(place);
  Growing& growing = entry->second;
  if (!is_first && continues(list_.failures[growing.index], piece.first)) {
    Micros& last = list_.failures[growing.index].last;
    last = std::max(last, piece.last());
  } else {
    if (!is_first) finish(growing);
    growing.index = list_.failures.size();
    growing.types.clear();
    growing.reporters.clear();
    if (place == kMachine) growing.first_location = location;
    list_.failures.push_back({place, piece.first, piece.last(), piece.type});
  }
  growing.add_type(piece.type);
  if (place == kMachine && growing.reporters.size() < kMostReporters) {
    growing.add_reporter(place_id(location));
  }
}

void FailureBuilder::finish(const Growing& growing) {
  const std::uint32_t begin = list_.add_detail(growing.detail());
  const WideHash hash = wide_hash({reinterpret_cast<const char*>(&list_.details[begin]),
                                   (list_.details.size() - begin) * sizeof(std::uint64_t)});
  const auto [known, is_new] = known_details_.try_emplace(hash, begin);
  if (!is_new) list_.details.resize(begin);
  list_.failures[growing.index].detail = known->second;
}

FailureList FailureBuilder::take() {
  for (const auto& entry : std::exchange(growing_, {})) finish(entry.second);
  known_details_ = {};
  return std::exchange(list_, {});
}

FailureList FailureBuilder::join(std::vector<FailureList> shares) const {
  if (shares.size() == 1) return std::move(shares[0]);
  FailureList all;
  std::size_t most = 0;
  for (const FailureList& share : shares) most += share.failures.size();
  all.failures.reserve(most);
  absl::flat_hash_map<PlaceId, std::size_t> latest;
  for (FailureList& share : shares) {
    const std::uint32_t shift = all.details.size();
    all.details.insert(all.details.end(), share.details.begin(), share.details.end());
    for (const Failure& failure : share.failures) {
      const auto [entry, is_first] = latest.try_emplace(failure.place);
      if (is_first || !continues(all.failures[entry->second], failure.time)) {
        entry->second = all.failures.size();
        all.failures.emplace_back(failure).detail += shift;
        continue;
      }
      Failure& earlier = all.failures[entry->second];
      Growing both{.first_location = std::string(all.detail_at(earlier.detail).first_location)};
      for (const std::uint32_t begin : {earlier.detail, failure.detail + shift}) {
        for (const std::uint64_t type : all.detail_at(begin).types) both.add_type(type);
        for (const PlaceId reporter : all.detail_at(begin).reporters) both.add_reporter(reporter);
      }
      earlier.last = std::max(earlier.last, failure.last);
      earlier.detail = all.add_detail(both.detail());
    }
    share = {};
  }
  return all;
}

Failures::Failures(FailureList list)
    : list_(std::move(list)),
      times_(all().size()),
      indices_(all().size()),
      previous_(all().size()) {
  for (const Failure& failure : all()) ++places_[failure.place].end;
  std::uint32_t taken = 0;
  for (auto& [place, range] : places_) {
    range.begin = taken;
    taken += std::exchange(range.end, taken);
  }
  for (std::uint32_t index = 0; index < all().size(); ++index) {
    IndexRange& range = places_[all()[index].place];
    previous_[index] = range.end == range.begin ? index : indices_[range.end - 1];
    times_[range.end] = all()[index].time;
    indices_[range.end++] = index;
  }
}

std::span<const Failure> Failures::within(Period period) const {
  const auto begin = std::ranges::lower_bound(all(), period.first, {}, &Failure::time);
  return {begin, std::ranges::upper_bound(begin, all().end(), period.last, {}, &Failure::time)};
}

std::uint64_t Failures::count(const Periods& periods) const {
  std::uint64_t count = 0;
  for (const Period& period : periods) count += within(period).size();
  return count;
}

std::span<const Micros> Failures::times_after(PlaceId place, Micros time) const {
  const auto found = places_.find(place);
  if (found == places_.end()) return {};
  const Micros* end = times_.data() + found->second.end;
  return {std::upper_bound(times_.data() + found->second.begin, end, time), end};
}

const Failure* Failures::next(PlaceId place, Micros time) const {
  const std::span<const Micros> later = times_after(place, time);
  return later.empty() ? nullptr : &all()[indices_[later.data() - times_.data()]];
}

Micros Failures::next_time(PlaceId place, Micros time) const {
  const std::span<const Micros> later = times_after(place, time);
  return later.empty() ? kNever : later[0];
}

std::span<const std::uint32_t> Failures::overlapping(PlaceId place, Period period) const {
  const auto found = places_.find(place);
  if (found == places_.end()) return {};
  const auto [first, end] = found->second;
  std::size_t begin = end - times_after(place, period.first - 1).size();
  if (begin > first && all()[indices_[begin - 1]].last >= period.first) --begin;
  return std::span(indices_).subspan(begin, end - times_after(place, period.last).size() - begin);
}

Micros Failures::previous_time(const Failure& failure) const {
  const Failure& previous = all()[previous_[&failure - all().data()]];
  return &previous == &failure ? kLongAgo : previous.time;
}

std::vector<Micros> Failures::gaps(const Periods& periods) const {
  std::vector<Micros> gaps;
  for (const Period& period : periods) {
    for (const Failure& failure : within(period)) {
      const Micros before = previous_time(failure);
      if (before != kLongAgo && before >= period.first) gaps.push_back(failure.time - before);
    }
  }
  std::ranges::sort(gaps);
  return gaps;
}

double Failures::chance(const Periods& periods, std::uint64_t places, Horizon horizon) const {
  double covered = 0;
  for (const Period& period : periods) {
    for (const Failure& failure : within({period.first, period.last + horizon.reach()})) {
      const Micros begin = std::max(
          {failure.time - horizon.reach(), previous_time(failure) - horizon.lead, period.first});
      const Micros end = std::min(failure.time - horizon.lead, period.last + 1);
      if (end > begin) covered += static_cast<double>(end - begin);
    }
  }
  const double exposure = static_cast<double>(total_length(periods)) * static_cast<double>(places);
  return exposure > 0 ? covered / exposure : 0;
}

}  // namespace rasmine::predict
