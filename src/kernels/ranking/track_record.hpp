#pragma once

#include <span>

#include "kernels/ranking/list_maker.hpp"
#include "kernels/ranking/repair_list.hpp"

namespace rasmine::ranking {

// `cuts` are the whole machine's, without the last step.
TrackRecord score_lists(std::span<const CutLists> cuts, bool has_jobs);

// Whether `risk` did better than the baselines. It needs only the record's figures.
Phrase verdict_on(const TrackRecord& record);

}  // namespace rasmine::ranking
