#include "stages/predict/stacking.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/base/huge_pages.hpp"
#include "mpi/dataflow.hpp"
#include "stages/predict/run_tasks.hpp"

namespace rasmine::stages {
namespace {

using predict::SampledPeriod;

// A snapshot with a sighting as it travels, apart from its sightings.
struct SentSnapshot {
  Micros time;
  predict::PlaceId place;
  predict::Activity activity;
  double weight;
  std::uint32_t sightings;
  bool starts_period;
};

void even_out(mpi::Communicator& comm, std::vector<SampledPeriod>& sample,
              std::span<const predict::Periods> sets) {
  std::vector<std::uint64_t> costs;
  for (const SampledPeriod& sampled : sample) {
    const auto holds = [&](const auto& set) {
      return predict::contains(set, sampled.snapshots[0].time);
    };
    costs.push_back(sampled.snapshots.size() * (1 + std::ranges::count_if(sets, holds)));
  }
  const auto totals = comm.all_gather_value(std::reduce(costs.begin(), costs.end()));
  const std::uint64_t total = std::reduce(totals.begin(), totals.end());
  std::uint64_t before = std::reduce(totals.begin(), totals.begin() + comm.rank());

  std::vector<std::vector<SentSnapshot>> heads(comm.size());
  std::vector<std::vector<predict::RecentType>> sightings(comm.size());
  auto cost = costs.begin();
  for (SampledPeriod& sampled : std::exchange(sample, {})) {
    const std::uint64_t to = (before + *cost / 2) * comm.size() / total;
    before += *cost++;
    if (std::cmp_equal(to, comm.rank())) {
      sample.push_back(std::move(sampled));
      continue;
    }
    for (const predict::Snapshot& one : sampled.snapshots) {
      heads[to].push_back({one.time, one.place, one.activity, sampled.weight,
                           static_cast<std::uint32_t>(one.recent.size()),
                           &one == sampled.snapshots.data()});
      sightings[to].insert(sightings[to].end(), one.recent.begin(), one.recent.end());
    }
  }
  const std::vector<predict::RecentType> received =
      dist::flattened(comm.exchange(std::move(sightings)));
  auto next = received.begin();
  for (const std::vector<SentSnapshot>& of_rank : comm.exchange(std::move(heads))) {
    for (const SentSnapshot& sent : of_rank) {
      if (sent.starts_period) sample.push_back({sent.weight, {}});
      sample.back().snapshots.push_back({.time = sent.time,
                                         .place = sent.place,
                                         .has_sighting = true,
                                         .recent = {next, next + sent.sightings},
                                         .activity = sent.activity});
      next += sent.sightings;
    }
  }
}

using predict::Example;
using predict::kForestParts;
using predict::SamplePoint;

// Trains at most as many models at a time as there are ranks. Rank i leads task i: it plans the
// examples, and in the end chooses the style and the cutoffs. The parts of the forests go round all
// ranks, and each rank computes and scores the examples that it holds.
class StackingRound {
 public:
  StackingRound(SlicedLog& log, std::span<const StackingTask> tasks)
      : comm_(log.context().comm),
        facts_(log.facts()),
        tasks_(tasks),
        snapshots_(tasks.size()),
        features_(tasks.size()) {}

  std::vector<predict::StackedModel> train(const HeldSample& held) {
    plan(held);
    choose_features();
    const std::vector<trees::Forest> forests = grow();
    const auto parts_of = [&](std::size_t task) {
      return std::span(forests).subspan(task * kForestParts, kForestParts);
    };

    std::vector<std::vector<predict::HeldOutVotes>> votes(comm_.size());
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      votes[task] = vote_on_examples(parts_of(task), examples_[task], snapshots_[task],
                                     features_[task], tasks_[task].bases);
    }
    std::vector<predict::StackedChoice> choices = choose(comm_.exchange(std::move(votes)));
    std::vector<predict::StackedModel> models;
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      models.push_back(assemble_stacked(features_[task], parts_of(task), std::move(choices[task])));
    }
    return models;
  }

 private:
  const StackingTask* led_task() const {
    return std::cmp_less(comm_.rank(), tasks_.size()) ? &tasks_[comm_.rank()] : nullptr;
  }

  void plan(const HeldSample& held) {
    std::vector<std::vector<SamplePoint>> points(comm_.size());
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      for (std::size_t index = 0; index < held.points.size(); ++index) {
        if (!predict::contains(tasks_[task].set.periods, held.points[index].time)) continue;
        points[task].push_back(held.points[index]);
        snapshots_[task].push_back(held.snapshots[index]);
      }
    }
    points = comm_.exchange(std::move(points));
    std::vector<std::vector<Example>> replies(comm_.size());
    if (const StackingTask* task = led_task()) {
      merge_points(points);
      const predict::PlannedExamples planned = plan_examples(facts_, task->set.periods, points_);
      oversampling_ = planned.oversampling;
      for (const Example& example : planned.examples)
        replies[holders_[example.order]].push_back(example);
    }
    examples_ = comm_.exchange(std::move(replies));
  }

  void merge_points(const std::vector<std::vector<SamplePoint>>& by_rank) {
    std::vector<std::pair<SamplePoint, int>> all;
    for (int rank = 0; rank < comm_.size(); ++rank) {
      for (const SamplePoint& point : by_rank[rank]) all.emplace_back(point, rank);
    }
    const auto place_of = [](const auto& entry) { return entry.first.place; };
    // The ranks that hold one place's points are in order of time.
    if (!std::ranges::is_sorted(all, {}, place_of)) std::ranges::stable_sort(all, {}, place_of);
    for (const auto& [point, rank] : all) {
      points_.push_back(point);
      holders_.push_back(rank);
    }
  }

  void choose_features() {
    for (std::size_t task = 0; task < tasks_.size(); ++task)
      snapshots_[task].resize(examples_[task].size());
    std::vector relevance(tasks_.size(), predict::TypeRelevance(facts_.vocabulary));
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      for (std::size_t i = 0; i < examples_[task].size(); ++i)
        relevance[task].add(examples_[task][i], *snapshots_[task][i]);
    }
    std::vector<std::int64_t> sums;
    for (auto& of_task : relevance) std::ranges::copy(of_task.sums(), std::back_inserter(sums));
    comm_.sum_each(sums);
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      features_[task].scoped = facts_.settings.scoped();
      features_[task].gaps = tasks_[task].gaps;
      const std::span<std::int64_t> of_task = relevance[task].sums();
      std::copy_n(&sums[task * of_task.size()], of_task.size(), of_task.begin());
      relevance[task].choose_own_features(features_[task]);
    }
  }

  // The examples that one part of one forest draws, as their holders sent them.
  struct Drawn {
    std::vector<std::vector<Example>> examples;
    std::vector<std::vector<float>> rows;
  };

  // No rank grows the same part of two forests, so one exchange serves each part of them all.
  int grower_of(std::size_t task, std::size_t part) const {
    return static_cast<int>((task + part * tasks_.size()) % comm_.size());
  }

  // By part. Features are computed again for the votes, which is cheaper than keeping them all.
  std::vector<Drawn> send_drawn() const {
    std::vector<Drawn> parts(kForestParts, {std::vector<std::vector<Example>>(comm_.size()),
                                            std::vector<std::vector<float>>(comm_.size())});
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      std::vector<float> row(features_[task].size());
      for (std::size_t part = 0; part < kForestParts; ++part) {
        const auto is_drawn = [&](const Example& example) { return example.copies[part] > 0; };
        reserve_huge(parts[part].rows[grower_of(task, part)],
                     std::ranges::count_if(examples_[task], is_drawn) * row.size());
      }
      for (std::size_t i = 0; i < examples_[task].size(); ++i) {
        const Example& example = examples_[task][i];
        if (example.copies == decltype(example.copies){}) continue;
        features_[task].compute(*snapshots_[task][i],
                                tasks_[task].bases.judge_of(*snapshots_[task][i]), row);
        for (std::size_t part = 0; part < kForestParts; ++part) {
          if (example.copies[part] == 0) continue;
          const int to = grower_of(task, part);
          parts[part].examples[to].push_back(example);
          parts[part].rows[to].insert(parts[part].rows[to].end(), row.begin(), row.end());
        }
      }
    }
    for (Drawn& part : parts)
      part = {comm_.exchange(std::move(part.examples)), comm_.exchange(std::move(part.rows))};
    return parts;
  }

  static trees::Forest grow_from(Drawn drawn, std::size_t part, std::size_t columns) {
    if (drawn.examples.size() == 1 && !drawn.examples[0].empty()) {
      return grow_part(part, drawn.examples[0], {columns, std::move(drawn.rows[0])});
    }
    std::vector<std::pair<Example, const float*>> all;
    for (std::size_t rank = 0; rank < drawn.examples.size(); ++rank) {
      const float* row = drawn.rows[rank].data();
      for (const Example& example : drawn.examples[rank])
        all.emplace_back(example, std::exchange(row, row + columns));
    }
    if (all.empty()) return {};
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

  // By task and part.
  std::vector<trees::Forest> grow() const {
    std::vector<Drawn> drawn = send_drawn();
    std::vector<int> growers;
    for (std::size_t i = 0; i < tasks_.size() * kForestParts; ++i)
      growers.push_back(grower_of(i / kForestParts, i % kForestParts));
    return run_tasks(comm_, growers, [&](std::size_t i) {
      return grow_from(std::move(drawn[i % kForestParts]), i % kForestParts,
                       features_[i / kForestParts].size());
    });
  }

  std::vector<predict::StackedChoice> choose(
      const std::vector<std::vector<predict::HeldOutVotes>>& by_rank) const {
    std::vector<predict::StackedChoice> mine;
    if (const StackingTask* task = led_task()) {
      std::vector<std::size_t> taken(by_rank.size());
      std::vector<predict::HeldOutVotes> votes;
      for (const int holder : holders_) {
        if (!by_rank[holder].empty()) votes.push_back(by_rank[holder][taken[holder]++]);
      }
      mine.push_back(choose_style(facts_, task->set, oversampling_, points_, votes));
    }
    return dist::concatenate(comm_, std::move(mine));
  }

  mpi::Communicator& comm_;
  const predict::TrainingFacts& facts_;
  std::span<const StackingTask> tasks_;

  // By task: what this rank holds of it.
  std::vector<std::vector<const predict::Snapshot*>> snapshots_;
  std::vector<std::vector<Example>> examples_;
  std::vector<predict::FeatureSet> features_;

  // Of the task that this rank leads: all points in order of place and time, and their ranks.
  std::vector<SamplePoint> points_;
  std::vector<int> holders_;
  double oversampling_ = 1;
};

}  // namespace

HeldSample spread_sample(mpi::Communicator& comm, const predict::TrainingFacts& facts,
                         std::vector<SampledPeriod> sample,
                         std::span<const predict::Periods> sets) {
  const auto place_and_time = [](const SampledPeriod& sampled) {
    return std::pair(sampled.snapshots[0].place, sampled.snapshots[0].time);
  };
  std::ranges::sort(sample, {}, place_and_time);
  if (comm.size() > 1) {
    even_out(comm, sample, sets);
    std::ranges::sort(sample, {}, place_and_time);
  }
  HeldSample held;
  std::size_t count = 0;
  for (const SampledPeriod& sampled : sample) count += sampled.snapshots.size();
  held.snapshots.reserve(count);
  held.points.reserve(count);
  for (const SampledPeriod& sampled : sample) {
    for (const predict::Snapshot& snapshot : sampled.snapshots) {
      const Micros next =
          facts.failures.next_time(snapshot.place, snapshot.time + facts.settings.horizon.lead);
      held.snapshots.push_back(&snapshot);
      held.points.push_back({snapshot.place, snapshot.time, next, sampled.weight});
    }
  }
  held.periods = std::move(sample);
  return held;
}

std::vector<predict::StackedModel> train_stacked(SlicedLog& log,
                                                 std::span<const StackingTask> tasks,
                                                 std::vector<predict::SampledPeriod> sample) {
  if (tasks.empty()) return {};
  std::vector<predict::Periods> sets;
  for (const StackingTask& task : tasks) sets.push_back(task.set.periods);
  const HeldSample held = spread_sample(log.context().comm, log.facts(), std::move(sample), sets);
  const std::size_t at_once = std::min<std::size_t>(log.context().comm.size(), tasks.size());
  std::vector<predict::StackedModel> models;
  while (models.size() < tasks.size()) {
    const auto round =
        tasks.subspan(models.size(), std::min(at_once, tasks.size() - models.size()));
    std::ranges::move(StackingRound(log, round).train(held), std::back_inserter(models));
  }
  return models;
}

}  // namespace rasmine::stages
