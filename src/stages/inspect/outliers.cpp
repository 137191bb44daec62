#include "stages/inspect/outliers.hpp"

#include <fmt/core.h>

#include "io/store/segment_file.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::stages {

std::optional<OutlierRecord> find_first_outlier(const std::filesystem::path& store,
                                                const io::Manifest& manifest) {
  const Micros time = manifest.believable().first_outlier;
  for (const BlockEntry& entry : manifest.blocks) {
    if (entry.starts.last < time) continue;
    const Block block = io::SegmentReader({store}).read_block(entry, io::BlockText::kAll);
    const auto piece = std::ranges::lower_bound(block.pieces, time, {}, &Piece::first);
    if (piece == block.pieces.end()) break;
    return OutlierRecord{{time},
                         std::string(block.locations[piece->location]),
                         std::string(block.messages[piece->message])};
  }
  return std::nullopt;
}

std::string describe_outliers(std::uint64_t count, const OutlierRecord& first,
                              const io::TimeZone& zone) {
  return fmt::format(
      "{} dated far from the rest, as by a wrong clock, and left out of every analysis; the first "
      "is {} {}: {}",
      counted(count, "record") + (count == 1 ? " is" : " are"), zone.format(first.time.micros),
      abbreviated(first.location, 60), abbreviated(first.message, 120));
}

}  // namespace rasmine::stages
