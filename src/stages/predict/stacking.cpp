#include "stages/predict/stacking.hpp"

#include <algorithm>
#include <boost/serialization/binary_object.hpp>

#include "kernels/base/huge_pages.hpp"
#include "mpi/tasks.hpp"

BOOST_IS_BITWISE_SERIALIZABLE(rasmine::predict::RecentType)

namespace rasmine::predict {

// For a snapshot with a sighting, as the sample has them.
template <class Archive>
void serialize(Archive& archive, Snapshot& snapshot, unsigned /*version*/) {
  archive& snapshot.time& snapshot.place& snapshot.has_sighting& snapshot.recent;
  archive& boost::serialization::make_binary_object(&snapshot.activity, sizeof(Activity));
}

}  // namespace rasmine::predict

namespace rasmine::stages {
namespace {

using predict::Example;
using predict::kForestParts;
using predict::SampledSnapshot;
using predict::SamplePoint;

// Trains at most as many models at a time as there are ranks. A task's owner plans the examples,
// and in the end chooses the style and the cutoffs. The parts of the forests go round all ranks,
// and each rank computes and scores the examples that it holds.
class StackingRound {
 public:
  StackingRound(SlicedLog& log, std::span<const StackingTask> tasks)
      : comm_(log.context().comm), facts_(log.facts()), tasks_(tasks), snapshots_(tasks.size()) {}

  std::vector<predict::StackedModel> train(std::span<const SampledSnapshot> sample) {
    plan(sample);
    choose_features();
    std::vector<trees::Forest> forests = grow();
    const auto parts_of = [&](std::size_t task) {
      return std::span(forests).subspan(task * kForestParts, kForestParts);
    };
    std::vector<std::vector<predict::HeldOutVotes>> votes;
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      votes.push_back(vote_on_examples(parts_of(task), examples_[task], snapshots_[task],
                                       features_[task], tasks_[task].bases));
    }
    const auto of_all = dist::send_to_owners(comm_, std::move(votes));
    std::vector<predict::StackedChoice> choices =
        dist::run_tasks(comm_, dist::owners_in_turn(comm_, tasks_.size()),
                        [&](std::size_t task) { return choose(tasks_[task], of_all[task]); });
    std::vector<predict::StackedModel> models;
    for (std::size_t task = 0; task < tasks_.size(); ++task)
      models.push_back(assemble_stacked(features_[task], parts_of(task), std::move(choices[task])));
    return models;
  }

 private:
  void plan(std::span<const SampledSnapshot> sample) {
    std::vector<std::vector<SamplePoint>> points(tasks_.size());
    for (const auto& [snapshot, weight] : sample) {
      const Micros next =
          facts_.failures.next_time(snapshot.place, snapshot.time + facts_.settings.horizon.lead);
      for (std::size_t task = 0; task < tasks_.size(); ++task) {
        if (!predict::contains(tasks_[task].set.periods, snapshot.time)) continue;
        points[task].push_back({snapshot.place, snapshot.time, next, weight});
        snapshots_[task].push_back(&snapshot);
      }
    }
    const auto of_all = dist::send_to_owners(comm_, std::move(points));
    std::vector<dist::RowsByRank<Example>> replies(tasks_.size());
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      if (of_all[task].empty()) continue;
      merge_points(of_all[task]);
      const auto planned = plan_examples(facts_, tasks_[task].set.periods, points_);
      oversampling_ = planned.oversampling;
      replies[task].resize(of_all[task].size());
      for (const Example& example : planned.examples)
        replies[task][holders_[example.order]].push_back(example);
    }
    examples_ = dist::send_from_owners(comm_, std::move(replies));
  }

  void merge_points(const dist::RowsByRank<SamplePoint>& by_rank) {
    std::vector<std::pair<const SamplePoint*, int>> all;
    for (int rank = 0; rank < comm_.size(); ++rank) {
      for (const SamplePoint& point : by_rank[rank]) all.emplace_back(&point, rank);
    }
    const auto place_of = [](const auto& entry) { return entry.first->place; };
    // The ranks that hold one place's points are in order of time.
    if (!std::ranges::is_sorted(all, {}, place_of)) std::ranges::stable_sort(all, {}, place_of);
    points_.reserve(all.size());
    for (const auto& [point, rank] : all) {
      points_.push_back(*point);
      holders_.push_back(rank);
    }
  }

  void choose_features() {
    std::vector relevance(tasks_.size(), predict::TypeRelevance(facts_.vocabulary));
    std::vector<std::int64_t> sums;
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      for (std::size_t i = 0; i < examples_[task].size(); ++i)
        relevance[task].add(examples_[task][i], *snapshots_[task][i]);
      std::ranges::copy(relevance[task].sums(), std::back_inserter(sums));
    }
    comm_.sum_each(sums);
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      const std::span<std::int64_t> of_task = relevance[task].sums();
      std::copy_n(&sums[task * of_task.size()], of_task.size(), of_task.begin());
      features_.push_back({facts_.settings.scoped(), {}, {}, tasks_[task].gaps});
      relevance[task].choose_own_features(features_.back());
    }
  }

  // By task and part. Features are computed again for the votes, which is cheaper than keeping
  // them.
  std::vector<trees::Forest> grow() const {
    std::vector<std::vector<Example>> drawn(tasks_.size() * kForestParts);
    std::vector<std::vector<float>> rows(drawn.size());
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      std::vector<float> row(features_[task].size());
      const std::size_t first = task * kForestParts;
      for (std::size_t part = 0; part < kForestParts; ++part) {
        std::ranges::copy_if(examples_[task], std::back_inserter(drawn[first + part]),
                             [&](const Example& example) { return example.copies[part] > 0; });
        reserve_huge(rows[first + part], drawn[first + part].size() * row.size());
      }
      for (std::size_t i = 0; i < examples_[task].size(); ++i) {
        const auto& copies = examples_[task][i].copies;
        if (std::ranges::max(copies) == 0) continue;
        const predict::Snapshot& snapshot = *snapshots_[task][i];
        features_[task].compute(snapshot, tasks_[task].bases.judge_of(snapshot), row);
        for (std::size_t part = 0; part < kForestParts; ++part) {
          std::vector<float>& values = rows[first + part];
          if (copies[part] > 0) values.insert(values.end(), row.begin(), row.end());
        }
      }
    }
    const auto all_drawn = dist::send_to_owners(comm_, std::move(drawn));
    auto all_rows = dist::send_to_owners(comm_, std::move(rows));
    return dist::run_tasks(comm_, dist::owners_in_turn(comm_, all_rows.size()), [&](std::size_t i) {
      return grow_from(all_drawn[i], std::move(all_rows[i]), i % kForestParts,
                       features_[i / kForestParts].size());
    });
  }

  static trees::Forest grow_from(const dist::RowsByRank<Example>& drawn,
                                 dist::RowsByRank<float> rows, std::size_t part,
                                 std::size_t columns) {
    std::vector<std::pair<Example, const float*>> all;
    for (std::size_t rank = 0; rank < drawn.size(); ++rank) {
      const float* row = rows[rank].data();
      for (const Example& example : drawn[rank])
        all.emplace_back(example, std::exchange(row, row + columns));
    }
    if (all.empty()) return {};
    if (drawn.size() == 1) return grow_part(part, drawn[0], {columns, std::move(rows[0])});
    std::ranges::sort(all, {}, [](const auto& entry) { return entry.first.order; });
    std::vector<Example> examples;
    trees::Matrix values{columns, {}};
    reserve_huge(values.values, all.size() * columns);
    for (const auto& [example, row] : all) {
      examples.push_back(example);
      values.add_row({row, columns});
    }
    return grow_part(part, examples, values);
  }

  predict::StackedChoice choose(const StackingTask& task,
                                const dist::RowsByRank<predict::HeldOutVotes>& by_rank) const {
    std::vector<std::size_t> taken(by_rank.size());
    std::vector<predict::HeldOutVotes> votes;
    votes.reserve(holders_.size());
    for (const int holder : holders_) {
      if (!by_rank[holder].empty()) votes.push_back(by_rank[holder][taken[holder]++]);
    }
    return choose_style(facts_, task.set, oversampling_, points_, votes);
  }

  mpi::Communicator& comm_;
  const predict::TrainingFacts& facts_;
  std::span<const StackingTask> tasks_;

  // By task: what this rank holds of it.
  std::vector<std::vector<const predict::Snapshot*>> snapshots_;
  std::vector<std::vector<Example>> examples_;
  std::vector<predict::FeatureSet> features_;

  // Of the task that this rank owns: all points in order of place and time, and their ranks.
  std::vector<SamplePoint> points_;
  std::vector<int> holders_;
  double oversampling_ = 1;
};

}  // namespace

std::vector<predict::StackedModel> train_stacked(SlicedLog& log,
                                                 std::span<const StackingTask> tasks,
                                                 std::vector<SampledSnapshot> sample) {
  if (tasks.empty()) return {};
  mpi::Communicator& comm = log.context().comm;
  // Early snapshots are in many more training sets than late ones.
  sample = dist::rebalance(comm, std::move(sample), [&](const SampledSnapshot& sampled) {
    return 1 + std::ranges::count_if(tasks, [&](const StackingTask& task) {
             return predict::contains(task.set.periods, sampled.snapshot.time);
           });
  });
  const auto place_of = [](const SampledSnapshot& sampled) { return sampled.snapshot.place; };
  if (!std::ranges::is_sorted(sample, {}, place_of)) std::ranges::stable_sort(sample, {}, place_of);

  std::vector<predict::StackedModel> models;
  while (models.size() < tasks.size()) {
    const std::size_t count = std::min<std::size_t>(comm.size(), tasks.size() - models.size());
    std::ranges::move(StackingRound(log, tasks.subspan(models.size(), count)).train(sample),
                      std::back_inserter(models));
  }
  return models;
}

}  // namespace rasmine::stages
