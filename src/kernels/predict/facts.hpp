#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/predict/history/failures.hpp"
#include "kernels/predict/periods.hpp"
#include "kernels/predict/vocabulary.hpp"

namespace rasmine::predict {

inline constexpr std::size_t kFolds = 10;
// Forward validation starts testing after this many blocks, and a sliding window holds as many.
inline constexpr std::size_t kWarmUpFolds = 3;

enum class Scheme : std::uint8_t { kForward, kKfold, kSliding };
constexpr std::array<std::string_view, 3> names_of(Scheme /*any*/) {
  return {"forward", "kfold", "sliding"};
}

// Ten blocks that tile `period`, with equal numbers of failures. Each cut lies midway between two
// failures. Needs kFolds failures.
std::vector<Period> cut_folds(const Failures& failures, Period period);

// How far a training sample's windows reach on either side of it.
struct Margins {
  Micros back = 0;
  Micros ahead = 0;
};

// The times of the samples that may train the model which is tested on block `tested`.
Periods training_periods(const std::vector<Period>& blocks, std::size_t tested, Scheme scheme,
                         Margins margins);

// The blocks whose even and odd ones make the halves of `periods`: the log's own, unless `periods`
// begin too late to meet three of them.
std::vector<Period> blocks_for_halves(const Periods& periods, const std::vector<Period>& blocks);

// The part of `periods` in every other block, from block `parity`, less the samples that reach
// into the blocks between.
Periods alternate_blocks(const Periods& periods, const std::vector<Period>& blocks,
                         std::size_t parity, Margins margins);

// What is known of a whole log before anything is learnt from it.
struct TrainingFacts {
  Settings settings;
  Vocabulary vocabulary;
  LocationHierarchy hierarchy;
  bool simulated = false;
  // From the first believable record to the last.
  Period period;
  Periods maintenance;
  // The period, less maintenance and less holes so long that the log must have been off.
  Periods observed;
  Failures failures{};
  // How many places there are at the scope.
  std::uint64_t places = 1;
  // The folds or, with too few failures for them, the whole log as one block.
  std::vector<Period> blocks{period};
  // By failure, at a scope: whether it is part of a mass failure. Empty where they are not told
  // apart.
  std::vector<bool> in_mass_failure{};

  bool is_mass(const Failure& failure) const {
    return !in_mass_failure.empty() && in_mass_failure[&failure - failures.all().data()];
  }
  bool has_folds() const { return blocks.size() == kFolds; }
  // The prediction windows of the paper's figures, and the settings' own.
  std::vector<Micros> windows() const;
  Margins margins() const;
  // The observed part of `periods`, less the times from which a cover would meet maintenance.
  Periods trainable(const Periods& periods) const;
};

struct TrainingPeriods {
  // The times of its samples.
  Periods periods;
  // The prediction windows to learn for, shortest first.
  std::vector<Micros> windows;

  bool operator==(const TrainingPeriods&) const = default;
};

// Tells which training sets hold each of a rising sequence of times.
class Membership {
 public:
  explicit Membership(const std::vector<TrainingPeriods>& sets) : sets_(sets) {}

  bool holds_for(Micros time) const { return time >= valid_.first && time <= valid_.last; }

  void move_to(Micros time) {
    members_.clear();
    valid_ = {time, kNever};
    for (std::size_t set = 0; set < sets_.size(); ++set) {
      const Periods& periods = sets_[set].periods;
      const auto next = std::ranges::lower_bound(periods, time, {}, &Period::last);
      if (next == periods.end()) continue;
      const bool inside = next->first <= time;
      if (inside) members_.push_back(set);
      valid_.last = std::min(valid_.last, inside ? next->last : next->first - 1);
    }
  }

  const std::vector<std::size_t>& members() const { return members_; }

 private:
  const std::vector<TrainingPeriods>& sets_;
  Period valid_{kNever, kLongAgo};
  std::vector<std::size_t> members_;
};

}  // namespace rasmine::predict
