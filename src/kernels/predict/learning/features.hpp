#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/predict/history/snapshot.hpp"
#include "kernels/predict/learning/base_learner.hpp"

namespace rasmine::predict {

// Turns a snapshot with a sighting into the stacked predictor's features.
struct FeatureSet {
  // The confidence of the rule, and of the earlier failure, that would warn at this snapshot.
  static constexpr std::size_t kRuleFeature = 0;
  static constexpr std::size_t kRecurrenceFeature = 1;

  bool scoped = false;
  // Those that get features of their own.
  std::vector<std::uint32_t> types;
  std::vector<std::uint32_t> categories;
  Weibull gaps;

  static double base_confidence(std::span<const float> values) {
    return std::max(values[kRuleFeature], values[kRecurrenceFeature]);
  }

  // `values` has room for size() of them.
  void compute(const Snapshot& snapshot, const BaseModel& base, std::span<float> values) const;

  std::size_t size() const;

  // What a feature's value says, in words.
  std::string describe(std::size_t feature, const Snapshot& snapshot, const BaseModel& base,
                       const Vocabulary& vocabulary, const LocationHierarchy& hierarchy) const;
};

// "a, b and c"
std::string list_in_words(const std::vector<std::string>& words);

std::string describe_rule(const Rule& rule, Micros window, const Vocabulary& vocabulary);
std::string describe_recurrence(const Statistical::Match& match, const Statistical& model,
                                const Vocabulary& vocabulary);

}  // namespace rasmine::predict
