#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "kernels/jobs/job.hpp"

// Amounts of memory. Those in MiB are rounded up.
namespace rasmine::io {

// "1.50G", "4000M", PBS's "2048kb", or a number of `unit_bytes`.
std::optional<double> parse_bytes(std::string_view text, double unit_bytes = 1);

// The same in MiB. kUnknown for 0.
std::optional<std::int64_t> parse_mib(std::string_view text, double unit_bytes);

// Of `parts` such amounts over `nodes`. kUnknown if the amount or the parts are.
std::int64_t memory_per_node(std::int64_t mib, std::int64_t parts, std::int64_t nodes);

// From sacct's ReqMem, which is for a CPU ("4Gc") or a node ("16Gn"), and from Slurm 21.08 on for
// the whole job ("64G"). kUnknown if it makes no sense.
std::int64_t memory_asked_for(std::string_view text, const jobs::Job& job);

// From sacct's MaxRSS, likewise.
std::int64_t memory_used_by(std::string_view text);

}  // namespace rasmine::io
