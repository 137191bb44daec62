#pragma once

#include "stages/inspect/store_summary.hpp"

namespace rasmine::cli {

void print(const stages::StoreSummary& summary);

// Asks which records are fatal if none is, after `lead`.
void print_lack_of_failures(const stages::StoreSummary& summary, std::string_view lead = "");

}  // namespace rasmine::cli
