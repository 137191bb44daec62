#pragma once

#include "stages/nodes/outage_summary.hpp"

namespace rasmine::cli {

void print(const stages::OutageSummary& summary);
// The totals alone.
void print_headline(const stages::OutageSummary& all);

}  // namespace rasmine::cli
