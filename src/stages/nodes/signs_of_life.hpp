#pragma once

#include "io/store/timeline.hpp"
#include "stages/context.hpp"
#include "stages/nodes/question_board.hpp"

namespace rasmine::stages {

// Answers each question with the time of the node's latest record of its own in the period. Each
// rank reads its share of the blocks that are asked about.
void find_signs_of_life(const Context& context, const io::Timeline& timeline, QuestionBoard& board);

}  // namespace rasmine::stages
