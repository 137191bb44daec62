#pragma once

#include <cstdint>
#include <vector>

#include "kernels/ranking/list_maker.hpp"
#include "kernels/ranking/repair_list.hpp"
#include "stages/ranking/histories.hpp"

// The three passes over every node's history. All are collective.
namespace rasmine::stages {

// Counts the nodes, and the outages of each place, for every rank.
ranking::MachineSurvey survey_machine(Context& context, Histories& histories,
                                      ranking::Calendar calendar);

// A model for each of the calendar's cutoffs, on every rank. Each is fitted by one.
std::vector<ranking::HazardModel> learn_hazards(Context& context, Histories& histories,
                                                const ranking::MachineSurvey& machine);

struct MadeLists {
  std::vector<ranking::CutoffLists> cutoffs;
  std::vector<ranking::ChronicNode> chronic;
};

// On the root only.
MadeLists make_lists(Context& context, Histories& histories, const ranking::MachineSurvey& machine,
                     std::span<const ranking::HazardModel> models, std::uint64_t top);

}  // namespace rasmine::stages
