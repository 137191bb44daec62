#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Slurm keeps a job's state as a base state and flags. These give one word for them.
namespace rasmine::io {

// From a number of Slurm's database, such as 3 or 1024. Empty if there is no such state.
std::string slurm_state_of_number(std::int64_t number);

// From a word, or a list such as ["PENDING", "REQUEUED"]. Empty if it is neither.
std::string slurm_state_of_text(std::string_view text);

}  // namespace rasmine::io
