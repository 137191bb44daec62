#include "stages/nodes/signs_of_life.hpp"

#include "kernels/base/hash.hpp"
#include "kernels/runs/periods.hpp"
#include "mpi/dataflow.hpp"

namespace rasmine::stages {

void find_signs_of_life(const Context& context, const io::Timeline& timeline,
                        QuestionBoard& board) {
  std::vector<std::size_t> blocks;
  for (std::size_t i = 0; i < timeline.blocks().size(); ++i) {
    const Period starts = timeline.blocks()[i].starts;
    if (overlaps(board.periods(), {starts.first, starts.last + kLongestPiece})) blocks.push_back(i);
  }
  std::vector<bool> is_sign;
  for (const EventType& type : timeline.types()) {
    // What the scheduler says of a node is no sign that it lives.
    is_sign.push_back(!type.fatal && type.category != "scheduler");
  }
  const LocationHierarchy& hierarchy = timeline.hierarchy();
  const mpi::Share share = dist::share_of(context.comm, blocks.size());
  for (const std::size_t index : std::span(blocks).subspan(share.begin, share.size())) {
    const Block block = timeline.read_block(index, io::BlockText::kLocations);
    std::vector<std::optional<QuestionBoard::OfNode*>> of_location(block.locations.size());
    for (const Piece& piece : block.pieces) {
      if (!is_sign[piece.type]) continue;
      auto& node = of_location[piece.location];
      if (!node) node = board.find(stable_hash(hierarchy.node_of(block.locations[piece.location])));
      if (*node == nullptr) continue;
      (*node)->answer({piece.first, piece.last()}, [&](const NodeQuestion& asked) {
        return std::min(piece.last(), asked.period.last);
      });
    }
  }
}

}  // namespace rasmine::stages
