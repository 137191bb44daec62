#include "stages/jobs/window_scorer.hpp"

#include "mpi/dataflow.hpp"
#include "stages/jobs/evaluate_jobs.hpp"

namespace rasmine::stages {
namespace {

constexpr int kSendersAtOnce = 4;
constexpr std::uint64_t kTestedJobsInPart = 1 << 17;  // for each rank

}  // namespace

WindowScorer::WindowScorer(dist::Runtime& runtime, std::size_t learners, int first_scorer)
    : comm_(runtime.comm), learners_(learners), first_scorer_(first_scorer), tested_(runtime) {}

void WindowScorer::add(jobs::TestedWindow&& window) {
  if (first_scorer_ != comm_.rank() && !votes_to_send_) {
    votes_to_send_ = std::move(window.votes);
  } else {
    score(std::exchange(last_, std::move(window)));
  }
}

// In turns, since any number of ranks may share one window.
void WindowScorer::add_others_votes() {
  const int own_turn = votes_to_send_ ? (comm_.rank() - first_scorer_ - 1) / kSendersAtOnce : -1;
  for (std::int64_t turn = comm_.max(own_turn); turn >= 0; --turn) {
    std::vector<std::vector<std::uint64_t>> outgoing(comm_.size());
    if (votes_to_send_ && turn == own_turn) outgoing[first_scorer_] = std::move(*votes_to_send_);
    for (const std::vector<std::uint64_t>& votes : comm_.exchange(std::move(outgoing))) {
      for (std::size_t i = 0; i < votes.size(); ++i) last_.votes.at(i) += votes[i];
    }
  }
}

void WindowScorer::score(const jobs::TestedWindow& window) {
  if (window.jobs.empty()) return;
  for (std::size_t i = 0; i < learners_; ++i)
    scored_.push_back(score_window(window, i, trade_offs_[i]));
  std::vector<double> values;
  values.reserve(window.jobs.size() * fields_);
  for (std::size_t job = 0; job < window.jobs.size(); ++job) {
    values.push_back(static_cast<double>(window.jobs[job].row));
    values.push_back(window.jobs[job].failed ? 1 : 0);
    for (std::size_t i = 0; i < learners_; ++i) values.push_back(window.probability(i, job));
  }
  tested_.write(window.jobs[0].row, values);
}

jobs::ProbabilitySummary WindowScorer::summarise(std::size_t learner) {
  const std::uint64_t step = 8192 * fields_;
  jobs::ProbabilityTally tally;
  std::vector<double> values;
  for (std::uint64_t begin = 0; begin < tested_.size(); begin += step) {
    tested_.read(begin, std::min(begin + step, tested_.size()), values);
    for (std::size_t job = 0; job < values.size(); job += fields_) {
      tally.add(values[job + kProbabilities + learner], values[job + kFailed] != 0);
    }
  }
  return tally.summary();
}

std::vector<jobs::Scorecard> WindowScorer::finish() {
  add_others_votes();
  score(std::exchange(last_, {}));
  tested_.close();
  const std::size_t ranks = comm_.size();
  std::vector<jobs::ProbabilitySummary> own;
  for (std::size_t i = comm_.rank(); i < learners_; i += ranks) own.push_back(summarise(i));
  const auto summaries = comm_.gather(own);
  const auto windows = comm_.gather(scored_);
  const auto trade_offs = comm_.gather(trade_offs_);
  if (!comm_.is_root()) return {};

  std::vector<jobs::Scorecard> cards(learners_);
  for (std::size_t i = 0; i < learners_; ++i) {
    cards[i].probabilities = summaries[i % ranks][i / ranks];
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      for (std::size_t at = i; at < windows[rank].size(); at += learners_) {
        cards[i].windows.push_back(windows[rank][at]);
      }
      for (std::size_t cut = 0; cut < cards[i].trade_off.size(); ++cut) {
        cards[i].trade_off[cut].add(trade_offs[rank][i][cut]);
      }
    }
  }
  return cards;
}

void WindowScorer::write(io::ColumnWriter& writer, const io::BelievedJobs& store,
                         const std::vector<std::string_view>& names) {
  const std::uint64_t jobs = tested_.size() / fields_;
  const std::uint64_t part_jobs = kTestedJobsInPart * comm_.size();
  std::vector<double> values;
  for (std::uint64_t first = 0; first < jobs; first += part_jobs) {
    const mpi::Share share = dist::share_of(comm_, std::min(part_jobs, jobs - first));
    tested_.read((first + share.begin) * fields_, (first + share.end) * fields_, values);
    for (std::size_t at = kRow; at < values.size(); at += fields_) {
      values[at] = static_cast<double>(store.store_row(static_cast<std::uint64_t>(values[at])));
    }
    const auto write_field = [&]<class T>(std::string_view name, std::size_t field,
                                          std::vector<T> column) {
      for (std::size_t job = 0; job < column.size(); ++job)
        column[job] = static_cast<T>(values[job * fields_ + field]);
      writer.write(tested_jobs_column(first / part_jobs, name), column);
    };
    write_field("row", kRow, std::vector<std::uint64_t>(share.size()));
    for (std::size_t i = 0; i < names.size(); ++i) {
      write_field(names[i], kProbabilities + i, std::vector<double>(share.size()));
    }
  }
}

}  // namespace rasmine::stages
