#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/jobs/job.hpp"

// What a job asked for and was given. Text that makes no sense here is unknown, not a fault.
// Amounts in MiB are rounded up.
namespace rasmine::io {

// As a Slurm host list, which is not checked. The text may also be PBS's "a/0*8+b/0*8", LSF's
// "8*a:8*b", or names parted by spaces or listed by Python. Empty for "None assigned".
std::string as_host_list(std::string_view text);

// The CPUs or GPUs in PBS's "a/0*8+b/0*8" or Torque's "a/0-3,6+b/0". kUnknown for none.
std::int64_t count_slots(std::string_view hosts);

// The sum of a resource over a request such as Torque's "2:ppn=4:gpus=2+cn5:ppn=1" or PBS's
// "2:ncpus=4". kUnknown if no part names it.
std::int64_t count_in_chunks(std::string_view request, std::string_view resource);

// From "cpu=8,gres/gpu=2,gres/gpu:a100=2" or "gpu:a100:2". The untyped count is the sum of the
// typed ones, where both are given. 0 if other resources are listed and no GPU.
std::int64_t count_gpus(std::string_view resources);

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
