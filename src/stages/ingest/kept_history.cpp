#include "stages/ingest/kept_history.hpp"

#include <fmt/core.h>

#include <set>

#include "io/store/manifest_file.hpp"
#include "io/store/segment_file.hpp"
#include "io/store/site_zone.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::stages {
namespace {

// An edit by hand deletes at most one record in so many, and only a few in all.
constexpr std::uint64_t kRecordsPerDeletion = 20;
constexpr std::uint64_t kMostDeletions = 100;

// The stored logs that are not among the inputs, under any name.
std::set<std::uint64_t> sources_left_out(Context& context, const Identification& how,
                                         const StartingPoint& start, const io::Manifest& made) {
  std::multiset<std::pair<std::uint64_t, std::uint64_t>> prints;
  for (const io::Source& source : made.sources) {
    prints.emplace(source.print.length, source.print.tail);
  }
  std::set<std::uint64_t> left_out;
  for (std::uint64_t i = 0; i < start.stored.sources.size(); ++i) {
    const io::ContentPrint& print = start.stored.sources[i].print;
    if (!prints.extract({print.length, print.tail})) left_out.insert(i);
  }
  if (left_out.empty()) return left_out;
  // A log may have grown.
  for (const Input& input : identify(context, how, start.inputs, start.stored)) {
    if (!input.is_shorter_copy) left_out.erase(input.source);
  }
  return left_out;
}

// Where the manifest is lost, the segments still tell when there were records.
io::Manifest activity_of_segments(const io::StorePaths& paths, const StartingPoint& start) {
  io::Manifest found;
  for (const std::filesystem::path& path : start.replaced) {
    try {
      const io::ColumnReader segment(path, "segment", io::kStoreVersion);
      if (segment.stamp().fingerprint >= start.first_file ||
          path != paths.segment(segment.stamp().fingerprint)) {
        continue;
      }
      const auto bursts = io::read_rows<Incident, io::BurstColumns>(segment, "activity/");
      found.activity.insert(found.activity.end(), bursts.begin(), bursts.end());
    } catch (const InputError&) {
      // It holds no records, or they are lost already.
    }
  }
  std::ranges::sort(found.activity, {}, &Incident::first);
  return found;
}

// The time of a stored record that lies in none of the new bursts.
std::optional<Micros> time_not_covered(const io::Manifest& stored, const io::Manifest& made) {
  const BelievablePeriod believed = stored.believable();
  for (const Incident& burst : stored.activity) {
    if (!believed.holds(burst.first)) continue;
    const auto cover = std::ranges::lower_bound(made.activity, burst.first, {}, &Incident::last);
    if (cover == made.activity.end() || cover->first > burst.first) return burst.first;
    if (cover->last < burst.last) return cover->last;
  }
  return std::nullopt;
}

// For each day of the period, in UTC. No piece spans two days.
std::vector<std::uint64_t> daily_records(mpi::Communicator& comm, const io::StorePaths& paths,
                                         const io::Manifest& manifest, Period period) {
  const std::int64_t first_day = floor_divide(period.first, kDay);
  std::vector<std::uint64_t> records(floor_divide(period.last, kDay) - first_day + 1);
  io::SegmentReader segments(paths);
  for (std::size_t i = comm.rank(); i < manifest.blocks.size(); i += comm.size()) {
    try {
      const Block block = segments.read_block(manifest.blocks[i], io::BlockText::kNone);
      for (const Piece& piece : block.pieces) {
        const std::int64_t day = floor_divide(piece.first, kDay) - first_day;
        if (day >= 0 && day < std::ssize(records) && piece.first <= period.last) {
          records[day] += piece.records;
        }
      }
    } catch (const InputError&) {
      // The records of a damaged or missing segment are lost already.
    }
  }
  comm.sum_each(records);
  return records;
}

// A log that rotation has shortened lacks its start, and a copy that broke off lacks its end.
bool is_edit_of(const io::Source& now, const io::Source& before) {
  using std::filesystem::path;
  if (path(now.path).filename() != path(before.path).filename()) return false;
  const bool keeps_start = !now.print.pages.empty() && !before.print.pages.empty() &&
                           now.print.pages[0] == before.print.pages[0];
  return keeps_start &&
         (now.print.tail == before.print.tail || now.print.length > before.print.length);
}

std::uint64_t deletions_allowed(const io::Manifest& stored, const io::Manifest& made,
                                const std::set<std::uint64_t>& left_out) {
  for (const std::uint64_t source : left_out) {
    const auto is_edit = [&](const io::Source& now) {
      return is_edit_of(now, stored.sources[source]);
    };
    if (std::ranges::none_of(made.sources, is_edit)) return 0;
  }
  std::uint64_t records = 0;
  for (const io::ReadRange& range : stored.ranges) {
    if (left_out.contains(range.source)) records += range.counts.records;
  }
  return std::min(records / kRecordsPerDeletion, kMostDeletions);
}

// The start of the first day that has fewer records than before.
std::optional<Micros> time_thinned(mpi::Communicator& comm, const io::StorePaths& paths,
                                   const io::Manifest& stored, const io::Manifest& made,
                                   std::uint64_t allowed) {
  const Period period = stored.believable().period;
  const std::vector<std::uint64_t> before = daily_records(comm, paths, stored, period);
  const std::vector<std::uint64_t> after = daily_records(comm, paths, made, period);
  std::optional<Micros> first;
  std::uint64_t lost = 0;
  for (std::int64_t day = 0; day < std::ssize(before); ++day) {
    if (after[day] >= before[day]) continue;
    lost += before[day] - after[day];
    if (!first) first = std::max(period.first, (floor_divide(period.first, kDay) + day) * kDay);
  }
  return lost > allowed ? first : std::nullopt;
}

}  // namespace

// The same logs pass whatever their times now are, since a wrong zone or year is mended this way.
std::optional<std::string> find_lost_history(Context& context, const io::StorePaths& paths,
                                             const Identification& how,
                                             const StartingPoint& start) {
  std::optional<Micros> lost;
  std::string example;
  if (start.stored.blocks.empty()) {
    lost = time_not_covered(activity_of_segments(paths, start), start.manifest);
  } else {
    const io::Manifest made = io::broadcast_manifest(context.comm, start.manifest);
    const std::set<std::uint64_t> left_out = sources_left_out(context, how, start, made);
    if (left_out.empty()) return std::nullopt;
    example = ", such as those once read from " + start.stored.sources[*left_out.begin()].path;
    lost = time_not_covered(start.stored, made);
    if (!lost) {
      lost = time_thinned(context.comm, paths, start.stored, made,
                          deletions_allowed(start.stored, made, left_out));
    }
  }
  if (!lost || !context.comm.is_root()) return std::nullopt;
  return fmt::format(
      "--force would shorten the history in {}: these logs lack records that it holds from {} "
      "on{}. "
      "Give all of its logs, or add these with --append. To start again, remove the store",
      paths.store.string(),
      io::TimeZone(io::readable_site_zone(paths.store, start.stored)).format(*lost), example);
}

}  // namespace rasmine::stages
