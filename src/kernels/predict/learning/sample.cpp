#include "kernels/predict/learning/sample.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/base/random.hpp"

namespace rasmine::predict {
namespace {

constexpr Micros kSampledLength = 4 * kHour;
constexpr double kFavourNearFailure = 8;
// A snapshot with many more types counts as several, so that the capacity bounds memory.
constexpr std::size_t kTypesPerSnapshot = 40;

constexpr std::size_t kOwnTypes = 16;
constexpr std::size_t kOwnCategories = 8;
constexpr std::size_t kTurnsPerPart = 3;
constexpr std::size_t kMostDrawn = 8000;
constexpr Micros kBurst = 15 * kMinute;
// The least weight of the snapshots before a failure, against the others.
constexpr double kLeastPositiveOdds = 0.2;

// Of each type and, in a last row, of all examples.
enum RelevanceSum : std::uint8_t { kSeen, kPlain, kSquared, kPositive, kRelevanceSums };
constexpr double kUnitsPerWeight = 1 << 20;

void share_weight_in_bursts(std::span<const SamplePoint> points, std::vector<Example>& examples) {
  for (std::size_t begin = 0, end = 0; begin < points.size();) {
    const Micros over = (floor_divide(points[begin].time, kBurst) + 1) * kBurst;
    while (end < points.size() && points[end].place == points[begin].place &&
           points[end].time < over)
      ++end;
    for (const auto size = static_cast<double>(end - begin); begin < end; ++begin)
      examples[begin].weight /= size;
  }
}

// Parts take turns through time, each turn with about as many failures.
std::vector<Micros> cut_turns(const Failures& failures, const Periods& periods) {
  std::vector<Micros> times;
  for (const Period& period : periods) {
    for (const Failure& failure : failures.within(period)) times.push_back(failure.time);
  }
  std::vector<Micros> cuts;
  for (std::size_t turn = 1; turn < kForestParts * kTurnsPerPart && times.size() > 1; ++turn) {
    const std::size_t next = 1 + turn * (times.size() - 1) / (kForestParts * kTurnsPerPart);
    cuts.push_back(times[next - 1] + (times[next] - times[next - 1]) / 2);
  }
  return cuts;
}

// By label.
std::array<double, 2> total_weights(std::span<const Example> examples, std::size_t left_out) {
  double negatives = 0;
  double positives = 0;
  for (const Example& example : examples) {
    const double weight = example.part == left_out ? 0 : example.weight;
    negatives += example.label ? 0 : weight;
    positives += example.label ? weight : 0;
  }
  return {negatives, positives};
}

// Draws in proportion to weight, at even steps.
void draw_for_part(std::size_t part, double oversampling, std::vector<Example>& examples) {
  const auto [negatives, positives] = total_weights(examples, part);
  const double step = (negatives + oversampling * positives) / kMostDrawn;
  double reached = Random(part).uniform();
  for (Example& example : examples) {
    if (example.part == part) continue;
    reached += example.weight * (example.label ? oversampling : 1) / step;
    if (reached < 1) continue;
    example.copies[part] = static_cast<std::uint16_t>(reached);
    reached -= example.copies[part];
  }
}

std::vector<std::uint32_t> best_keys(const std::map<std::uint32_t, double>& scores,
                                     std::size_t most) {
  std::vector<std::uint32_t> keys;
  for (const auto& entry : scores) keys.push_back(entry.first);
  std::ranges::stable_sort(keys, std::greater{}, [&](std::uint32_t key) { return scores.at(key); });
  keys.resize(std::min(keys.size(), most));
  return keys;
}

}  // namespace

PeriodSampler::Draw PeriodSampler::draw(PlaceId place, Micros time) const {
  const std::int64_t index = floor_divide(time, kSampledLength);
  const double uniform = Random(combine_hashes(place, seed_), index).uniform();
  if (uniform >= limit_ * kFavourNearFailure) return {};
  const Micros start = index * kSampledLength;
  const bool near = failures_->next_time(place, start) <= start + kSampledLength + horizon_.reach();
  const double favour = near ? kFavourNearFailure : 1;
  return {uniform / favour, favour};
}

void PeriodSampler::add(const Snapshot& snapshot) {
  const auto [priority, favour] = draw(snapshot.place, snapshot.time);
  if (priority >= limit_) return;

  Kept& kept = kept_[priority];
  kept.favour = favour;
  kept.snapshots.push_back(snapshot);
  const std::uint64_t size = 1 + snapshot.recent.size() / kTypesPerSnapshot;
  kept.size += size;
  for (held_ += size; held_ > capacity_;) {
    const auto last = std::prev(kept_.end());
    limit_ = last->first;
    held_ -= last->second.size;
    kept_.erase(last);
  }
}

std::vector<PeriodSampler::Claim> PeriodSampler::claims() const {
  std::vector<Claim> claims;
  for (const auto& [priority, kept] : kept_) claims.push_back({priority, kept.size});
  claims.push_back({limit_, capacity_ + 1});
  return claims;
}

double PeriodSampler::limit_for(std::vector<Claim> claims) const {
  std::ranges::sort(claims, {}, &Claim::priority);
  std::uint64_t held = 0;
  return std::ranges::find_if(claims, [&](Claim claim) { return (held += claim.size) > capacity_; })
      ->priority;
}

void PeriodSampler::take(double limit, std::vector<SampledSnapshot>& sample) {
  std::vector<Kept*> taken;
  for (auto& [priority, kept] : kept_) {
    if (priority < limit) taken.push_back(&kept);
  }
  std::ranges::sort(taken, {}, [](const Kept* kept) {
    return std::pair(kept->snapshots[0].place, kept->snapshots[0].time);
  });
  for (Kept* kept : taken) {
    for (Snapshot& snapshot : std::exchange(kept->snapshots, {}))
      sample.push_back({std::move(snapshot), 1 / std::min(1.0, limit * kept->favour)});
  }
  kept_.clear();
}

PlannedExamples plan_examples(const TrainingFacts& facts, const Periods& periods,
                              std::span<const SamplePoint> points) {
  const std::vector<Micros> turns = cut_turns(facts.failures, periods);
  std::vector<Example> examples;
  examples.reserve(points.size());
  for (const SamplePoint& point : points) {
    const auto turn = std::ranges::lower_bound(turns, point.time) - turns.begin();
    examples.push_back({point.weight,
                        static_cast<std::uint32_t>(examples.size()),
                        {},
                        static_cast<std::uint8_t>(turn % kForestParts),
                        facts.settings.horizon.covers(point.time, point.next_failure)});
  }
  const auto in_first_part = [&](const Example& one) { return one.part == examples[0].part; };
  if (std::ranges::all_of(examples, in_first_part)) return {};

  share_weight_in_bursts(points, examples);
  const auto [negatives, positives] = total_weights(examples, kForestParts);
  const double oversampling =
      positives > 0 ? std::max(1.0, kLeastPositiveOdds * negatives / positives) : 1;
  for (std::size_t part = 0; part < kForestParts; ++part)
    draw_for_part(part, oversampling, examples);
  return {std::move(examples), oversampling};
}

TypeRelevance::TypeRelevance(const Vocabulary& vocabulary)
    : vocabulary_(vocabulary), sums_((vocabulary.size() + 1) * kRelevanceSums) {}

void TypeRelevance::add(const Example& example, const Snapshot& snapshot) {
  const double units = example.weight * kUnitsPerWeight;
  const auto add_to = [&](std::size_t row, double value) {
    std::int64_t* sums = &sums_[row * kRelevanceSums];
    const auto weighed = static_cast<std::int64_t>(units * value);
    ++sums[kSeen];
    sums[kPlain] += weighed;
    sums[kSquared] += static_cast<std::int64_t>(units * value * value);
    sums[kPositive] += example.label ? weighed : 0;
  };
  add_to(vocabulary_.size(), 1);
  for (const RecentType& seen : snapshot.recent)
    add_to(seen.type, std::sqrt(std::sqrt(seen.counts[kMinutes])));
}

void TypeRelevance::choose_own_features(FeatureSet& features) const {
  const auto sum = [&](std::size_t row, RelevanceSum which) {
    return static_cast<double>(sums_[row * kRelevanceSums + which]) / kUnitsPerWeight;
  };
  const double total = sum(vocabulary_.size(), kPlain);
  const double positives = sum(vocabulary_.size(), kPositive);
  std::map<std::uint32_t, double> types;
  std::map<std::uint32_t, double> categories;
  for (std::uint32_t type = 0; type < vocabulary_.size(); ++type) {
    if (sum(type, kSeen) == 0) continue;
    const double plain = sum(type, kPlain);
    const double covariance = sum(type, kPositive) - plain * positives / total;
    const double variance = sum(type, kSquared) - plain * plain / total;
    types[type] = covariance * covariance / (variance + 5);
    double& of_category = categories[vocabulary_.traits(type).category];
    of_category = std::max(of_category, types[type]);
  }
  features.types = best_keys(types, kOwnTypes);
  features.categories = best_keys(categories, kOwnCategories);
}

}  // namespace rasmine::predict
