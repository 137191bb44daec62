#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/column_writer.hpp"
#include "io/jobs/believed_jobs.hpp"
#include "kernels/jobs/scorecard.hpp"
#include "stages/jobs/spilled_rows.hpp"

namespace rasmine::stages {

// Scores the windows that the ranks have tested, each on the first rank that had a part in it.
class WindowScorer {
 public:
  // `first_scorer` is the rank that scores this rank's first window.
  WindowScorer(dist::Runtime& runtime, std::size_t learners, int first_scorer);

  // This rank's windows, in order.
  void add(jobs::TestedWindow&& window);

  // The rest is collective. One for each learner, on the root.
  std::vector<jobs::Scorecard> finish();
  // Writes the tested jobs' rows, and the probabilities of the first learners under these names.
  void write(io::ColumnWriter& writer, const io::BelievedJobs& store,
             const std::vector<std::string_view>& names);

 private:
  void add_others_votes();
  void score(const jobs::TestedWindow& window);
  jobs::ProbabilitySummary summarise(std::size_t learner);

  // For each tested job, these and then each learner's probability.
  enum Field : std::uint8_t { kRow, kFailed, kProbabilities };

  mpi::Communicator& comm_;
  std::size_t learners_;
  std::size_t fields_ = kProbabilities + learners_;
  int first_scorer_;
  std::optional<std::vector<std::uint64_t>> votes_to_send_;
  // Later ranks may have votes on it.
  jobs::TestedWindow last_;
  std::vector<jobs::ScoredWindow> scored_;  // by window and then by learner
  std::vector<jobs::TradeOff> trade_offs_{learners_};
  SpilledRows<double> tested_;
};

}  // namespace rasmine::stages
