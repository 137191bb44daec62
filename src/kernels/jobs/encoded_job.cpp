#include "kernels/jobs/encoded_job.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "kernels/base/hash.hpp"

namespace rasmine::jobs {
namespace {

std::uint64_t hash_or_zero(std::string_view text) {
  return text.empty() ? 0 : stable_hash(text);
}

std::uint64_t combine_or_zero(std::uint64_t first, std::uint64_t second) {
  return (first | second) == 0 ? 0 : combine_hashes(first, second);
}

JobOutcome outcome_of(const Job& job, const std::vector<std::string>& failed_states) {
  if (std::find(failed_states.begin(), failed_states.end(), job.state) != failed_states.end()) {
    return JobOutcome::kFailure;
  }
  return job.state == "COMPLETED" ? JobOutcome::kSuccess : JobOutcome::kUnscored;
}

RunEnd run_end_of(std::string_view state) {
  if (state == "COMPLETED") return RunEnd::kCompleted;
  for (const FailureKind target : kTargets) {
    if (state == state_of(target)) return end_of(target);
  }
  return state == "NODE_FAIL" || state == "BOOT_FAIL" ? RunEnd::kMachine : RunEnd::kOther;
}

// Unknown if it does not fit.
template <class Small>
Small narrowed(std::int64_t value) {
  return static_cast<Small>(std::in_range<Small>(value) ? value : kUnknown);
}

bool is_in_numbered_home(const Job& job) {
  return std::ranges::any_of(job.user, absl::ascii_isdigit) &&
         job.workdir.find(job.user) != std::string::npos;
}

}  // namespace

std::string path_group(std::string_view path) {
  std::string group;
  for (const char c : path) {
    if (!absl::ascii_isdigit(c)) group.push_back(absl::ascii_tolower(c));
  }
  return group;
}

std::string name_group(std::string_view name) {
  std::string group = path_group(name);
  return group.empty() && !name.empty() ? std::to_string(name.size()) : group;
}

std::string name_group(const Job& job) {
  return job.name_is_identity ? job.name : name_group(job.name);
}

std::string name_pattern(const Job& job, const JobEncoding& encoding) {
  if ((encoding.fields & kTextName) == 0 || std::ranges::all_of(job.name, absl::ascii_isdigit)) {
    return job.name;
  }
  std::string pattern;
  bool is_in_number = false;
  for (const char c : job.name) {
    const bool follows_digit = std::exchange(is_in_number, absl::ascii_isdigit(c));
    if (!is_in_number || !follows_digit) pattern.push_back(is_in_number ? '*' : c);
  }
  return pattern;
}

EncodedJob EncodedJob::seen_for(FailureKind target) const {
  EncodedJob seen = *this;
  if (target != FailureKind::kFailed) seen.outcome = outcome_for(target, run.end);
  return seen;
}

JobRun EncodedJob::request() const {
  return {.limit_minutes = narrowed<std::int32_t>(time_limit_minutes),
          .memory_asked_mib = narrowed<std::int32_t>(memory_asked_mib)};
}

std::uint64_t EncodedJob::node_seconds() const {
  // A million nodes for 200 days. Past it, one absurd row could make a sum overflow.
  constexpr double kMost = 0x1p44;
  const Micros seconds = run_time / kSecond;
  const double product = static_cast<double>(nodes < 0 ? 1 : nodes) * static_cast<double>(seconds);
  return static_cast<std::uint64_t>(std::min(product, kMost));
}

EncodedJob encode_job(const Job& job, const JobEncoding& encoding, bool is_victim) {
  const auto has = [&](OptionalField field) { return (encoding.fields & field) != 0; };
  EncodedJob encoded;
  encoded.id = stable_hash(job.id);
  encoded.user = stable_hash(job.user);
  if (has(kName)) encoded.name_group = hash_or_zero(has(kTextName) ? name_group(job) : job.name);
  if (has(kWorkdir)) encoded.path_group = hash_or_zero(path_group(job.workdir));
  encoded.application = combine_or_zero(encoded.name_group, encoded.path_group);
  if (encoding.keeps_homes_apart && has(kWorkdir) && is_in_numbered_home(job)) {
    encoded.application = combine_hashes(encoded.application, encoded.user);
  }
  if (has(kName)) encoded.name_pattern = hash_or_zero(name_pattern(job, encoding));
  if (has(kWorkdir)) encoded.directory = hash_or_zero(job.workdir);
  encoded.name_and_path =
      combine_or_zero(has(kName) ? hash_or_zero(job.name) : 0, encoded.directory);
  if (has(kPartition)) encoded.partition = hash_or_zero(job.partition);
  if (has(kNodes)) encoded.nodes = job.nodes;
  if (has(kCpus)) encoded.cpus = job.cpus;
  if (has(kTimeLimit)) encoded.time_limit_minutes = job.time_limit_minutes;
  encoded.memory_asked_mib = job.memory_asked_mib;
  encoded.submit = job.submit;
  encoded.end = job.end;
  if (job.end != kNever && job.start < job.end) encoded.run_time = job.end - job.start;
  JobRun& run = encoded.run = encoded.request();
  if (job.end != kNever && job.start <= job.end) {
    run.seconds = narrowed<std::int32_t>(encoded.run_time / kSecond);
  }
  run.memory_used_mib = narrowed<std::int32_t>(job.memory_used_mib);
  run.exit_code = narrowed<std::int16_t>(job.exit_code);
  run.end = is_victim ? RunEnd::kMachine : run_end_of(job.state);
  encoded.outcome = is_victim ? JobOutcome::kVictim : outcome_of(job, encoding.failed_states);
  return encoded;
}

}  // namespace rasmine::jobs
