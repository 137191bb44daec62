#pragma once

#include "io/jobs/job_store.hpp"
#include "io/store/timeline.hpp"
#include "stages/context.hpp"
#include "stages/nodes/question_board.hpp"

namespace rasmine::stages {

// Collective. Answers `running` with the latest end of a job that ran in
// the period, and `starting` with the negative of the earliest start in it. The jobs are those of
// the accounting, which may be null, and those that the controller's log starts and ends.
void find_job_times(Context& context, const io::Timeline& timeline, const io::JobStore* accounting,
                    QuestionBoard& running, QuestionBoard& starting);

}  // namespace rasmine::stages
