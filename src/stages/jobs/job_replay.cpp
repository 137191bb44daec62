#include "stages/jobs/job_replay.hpp"

#include "kernels/jobs/limit_features.hpp"
#include "mpi/dataflow.hpp"

namespace rasmine::stages {
namespace {

constexpr std::uint64_t kRoundRowsForRank = 4096;
// A whole round's questions and answers can fall to one rank, if its jobs are all alike.
constexpr std::uint64_t kMemoryForRoundRow = 8192;
constexpr std::uint64_t kAdviceCountBytesAtOnce = 4 << 20;

}  // namespace

JobReplay::JobReplay(Context& context, const JobTrace& trace, JobReplayOptions options)
    : context_(context),
      trace_(trace),
      options_(std::move(options)),
      round_rows_(std::min(kRoundRowsForRank * context.comm.size(),
                           learning_memory(context) / kMemoryForRoundRow)),
      failures_(context, options_.history_delay),
      runs_(context, options_.history_delay) {}

const ReplayedJobs* JobReplay::next_round() {
  if (next_row_ == options_.end_row) return nullptr;
  mpi::Communicator& comm = context_.comm;
  const std::uint64_t rows = std::min(round_rows_, options_.end_row - next_row_);
  const mpi::Share share = dist::share_of(comm, rows);
  replayed_.first_row = next_row_ + share.begin;
  replayed_.jobs.clear();
  replayed_.samples.clear();
  encoded_.clear();
  trace_.scan(replayed_.first_row, next_row_ + share.end,
              [&](const jobs::Job& job, bool is_victim) {
                const std::uint64_t row = replayed_.first_row + encoded_.size();
                const jobs::EncodedJob& encoded =
                    encoded_.emplace_back(encode_job(job, options_.encoding, is_victim));
                replayed_.jobs.push_back(learner_job(encoded));
                if (options_.visit) options_.visit(job, encoded, row);
              });
  next_row_ += rows;
  const bool is_of_failures = options_.encoding.target == jobs::Target::kFailed;
  if (options_.keeps_history && is_of_failures) replay_failures();
  if ((options_.keeps_history && !is_of_failures) || options_.advice != nullptr) replay_runs();
  return &replayed_;
}

void JobReplay::replay_failures() {
  grouped_.resize(encoded_.size());
  std::ranges::transform(encoded_, grouped_.begin(), jobs::grouped);
  failures_.replay(grouped_, [&](std::size_t i, const jobs::GroupHistories& groups) {
    replayed_.jobs[i].follows_failure = groups[jobs::kUser].last_failed();
    if (is_sampled(i)) replayed_.samples.push_back(history_sample(encoded_[i], groups));
  });
}

void JobReplay::replay_runs() {
  const jobs::Target target = options_.encoding.target;
  grouped_.resize(encoded_.size());
  std::ranges::transform(encoded_, grouped_.begin(), jobs::grouped_by_runs);
  runs_.replay(grouped_, [&](std::size_t i, const jobs::RunRecords& records) {
    if (options_.advice != nullptr) options_.advice->add(encoded_[i], records);
    if (target == jobs::Target::kFailed) return;
    replayed_.jobs[i].follows_failure = records[jobs::kSameUser].history_of(target).last_failed();
    if (is_sampled(i)) replayed_.samples.push_back(limit_sample(encoded_[i], records, target));
  });
}

void JobReplay::save(Micros until, Micros endings_until, jobs::JobModel& model) {
  model.runs = runs_.save(until, endings_until);
  forget_sound_directories(model.runs);
  model.history = failures_.save(until, endings_until);
}

void gather_advice_record(mpi::Communicator& comm, jobs::AdviceRecord& record) {
  using Entries = std::vector<jobs::AdviceRecord::Entry>;
  comm.gather_in_turns(comm.is_root() ? Entries() : record.entries(), kAdviceCountBytesAtOnce,
                       [&](const Entries& theirs) { record.add(theirs); });
}

}  // namespace rasmine::stages
