#pragma once

#include <vector>

#include "kernels/base/phrase.hpp"
#include "kernels/ranking/baselines.hpp"
#include "kernels/ranking/hazard_model.hpp"

// Why a node is on the list, in plain words.
namespace rasmine::ranking {

// One to four, the weightiest first. `state` is at the last step, and gives the node some risk.
std::vector<Phrase> reasons_for_risk(const MachineSurvey& machine, const History& history,
                                     const NodeState& state, const HazardModel& model);

Phrase reason_for_count(const MachineSurvey& machine, const History& history, Ranker baseline,
                        Merit merit);

}  // namespace rasmine::ranking
