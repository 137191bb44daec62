#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/jobs/advice.hpp"
#include "kernels/jobs/history.hpp"

// Predictions and advice in words. The contributions are by feature, as Forest::explain gives them.
// The reasons of a flagged job are what most raised its probability, and otherwise what lowered it.
namespace rasmine::jobs {

std::vector<std::string> history_reasons(const EncodedJob& job, const GroupHistories& groups,
                                         std::span<const double> contributions, bool flagged);

std::vector<std::string> paper_reasons(std::span<const std::string_view> feature_names,
                                       std::span<const double> contributions, bool flagged);

std::string last_outcome_reason(const GroupHistory& user);

// The precedent as a statement about the user's jobs, and what to change. `tasks` is the size of
// the array that is being submitted.
std::string advice_in_words(const Precedent& precedent, const Job& job, const JobEncoding& encoding,
                            std::uint64_t tasks);

}  // namespace rasmine::jobs
