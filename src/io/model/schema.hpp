#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "io/model/stored.hpp"
#include "kernels/predict/model.hpp"

// What model files hold, and the one place where their formats change. To add a field, raise the
// model's kVersion and add a member such as `Since<2, double> weight{1.0};`, whose initial value is
// what older files get. Never change, move or remove a released member. Times are microseconds,
// and an enum is its number, so its values are only ever added at the end.
namespace rasmine::io {

using StoredEnum = std::int32_t;
using StoredFlag = std::uint8_t;

// An entry of a map.
template <class Value>
struct StoredEntry {
  std::uint32_t first = 0;
  Value second;
  RASMINE_STORED(first, second)
};

struct StoredTree {
  std::vector<std::uint32_t> left;
  std::vector<std::uint16_t> feature;
  std::vector<float> threshold;
  std::vector<std::uint16_t> vote;
  std::vector<double> gini_decrease;
  RASMINE_STORED(left, feature, threshold, vote, gini_decrease)
};

struct StoredForest {
  std::vector<StoredTree> trees;
  RASMINE_STORED(trees)
};

// The model of `train`.

struct StoredThresholds : Inlined {
  std::int64_t temporal_gap = 0, spatial_gap = 0, incident_gap = 0;
  StoredEnum spatial_key = 0;
  RASMINE_STORED(temporal_gap, spatial_gap, incident_gap, spatial_key)
};

struct StoredLevel {
  std::string name, pattern;
  RASMINE_STORED(name, pattern)
};

struct StoredInventoryLevel {
  std::string name;
  std::vector<std::string> places;
  RASMINE_STORED(name, places)
};

struct StoredNodeAlias {
  std::string name, node;
  RASMINE_STORED(name, node)
};

struct StoredInventory {
  std::vector<std::string> nodes;
  std::vector<StoredInventoryLevel> levels;
  Since<3, std::vector<StoredNodeAlias>> aliases{};
  RASMINE_STORED(nodes, levels, aliases)
};

struct StoredHierarchy {
  std::vector<StoredLevel> levels;
  Since<2, StoredFlag> has_names{0};
  Since<2, StoredInventory> inventory{};
  Since<2, std::vector<std::string>> shared_names{};
  Since<3, std::vector<std::string>> hosts{};
  RASMINE_STORED(levels, has_names, inventory, shared_names, hosts)
  void store(const LocationHierarchy& hierarchy);
  void load(LocationHierarchy& hierarchy);
};

struct StoredHorizon {
  std::int64_t lead = 0, window = 0;
  RASMINE_STORED(lead, window)
};

struct StoredSettings {
  StoredHorizon horizon;
  StoredEnum target = 0, confidence = 0;
  std::string scope;
  double min_support = 0, min_confidence = 0, min_precision = 0, max_warnings_per_day = 0;
  std::uint32_t max_body = 0;
  std::uint64_t max_bodies = 0;
  std::int64_t rule_window = 0;
  RASMINE_STORED(horizon, target, scope, min_support, min_confidence, confidence, max_body,
                 max_bodies, rule_window, min_precision, max_warnings_per_day)
};

struct StoredVocabulary {
  std::vector<std::string> names, categories;
  std::vector<std::uint32_t> category_of;
  std::vector<StoredFlag> fatal;
  RASMINE_STORED(names, category_of, fatal, categories)
  void store(const predict::Vocabulary& vocabulary);
  void load(predict::Vocabulary& vocabulary);
};

struct StoredFollowCounts {
  std::uint64_t seen = 0, followed = 0;
  RASMINE_STORED(seen, followed)
};

struct StoredRecurrence {
  StoredFollowCounts evidence;
  StoredFlag warns = 0;
  RASMINE_STORED(evidence, warns)
};

struct StoredStatistical {
  std::vector<StoredEntry<StoredRecurrence>> by_type, by_category;
  StoredFollowCounts overall;
  RASMINE_STORED(by_type, by_category, overall)
};

struct StoredRule {
  std::vector<std::uint32_t> body, head;
  double support = 0, confidence = 0, event_set_confidence = 0, lift = 0;
  StoredFollowCounts evidence;
  RASMINE_STORED(body, head, support, confidence, event_set_confidence, lift, evidence)
};

struct StoredRuleSet {
  std::vector<StoredRule> rules;
  std::int64_t window = 0;
  RASMINE_STORED(rules, window)
  void store(const predict::RuleSet& set);
  void load(predict::RuleSet& set);
};

struct StoredScore {
  std::uint64_t warnings = 0, true_warnings = 0, failures = 0;
  RASMINE_STORED(warnings, true_warnings, failures)
};

struct StoredWindowTrial {
  std::int64_t rule_window = 0;
  std::uint64_t rules = 0;
  double without_precursor = 0;
  StoredScore score;
  RASMINE_STORED(rule_window, rules, without_precursor, score)
};

struct StoredBaseModel {
  StoredHorizon horizon;
  double chance = 0;
  StoredStatistical statistical;
  StoredRuleSet rules;
  std::vector<StoredWindowTrial> trials;
  std::vector<float> type_lifts;
  RASMINE_STORED(horizon, chance, statistical, rules, trials, type_lifts)
};

struct StoredWeibull {
  double shape = 0, scale_seconds = 0;
  RASMINE_STORED(shape, scale_seconds)
};

struct StoredFeatureSet {
  StoredFlag scoped = 0;
  std::vector<std::uint32_t> types, categories;
  StoredWeibull gaps;
  RASMINE_STORED(scoped, types, categories, gaps)
};

struct StoredCalibration {
  double slope = 0, intercept = 0;
  RASMINE_STORED(slope, intercept)
};

struct StoredCutoff {
  StoredCalibration calibration;
  double threshold = 0, precision = 0, recall = 0, warnings_per_day = 0;
  Since<2, std::vector<double>> scores{}, probabilities{};
  RASMINE_STORED(calibration, threshold, precision, recall, warnings_per_day, scores, probabilities)
};

struct StoredStackedModel {
  StoredFeatureSet features;
  StoredForest forest;
  std::vector<StoredCutoff> cutoffs;
  double oversampling = 0, base_share = 0;
  RASMINE_STORED(features, forest, cutoffs, oversampling, base_share)
};

struct StoredHintRecord {
  std::uint64_t given = 0, right = 0;
  RASMINE_STORED(given, right)
};

struct StoredFitted {
  std::vector<StoredBaseModel> bases;
  std::uint64_t main_window = 0;
  StoredStackedModel stacked;
  std::vector<StoredEntry<StoredHintRecord>> hints;
  std::uint32_t max_body = 0;
  RASMINE_STORED(bases, main_window, stacked, hints, max_body)
};

struct StoredRasModel {
  static constexpr std::string_view kKind = "ras";
  static constexpr std::uint32_t kVersion = 3;

  std::string read_options_json;
  std::vector<std::string> profiles;
  StoredThresholds thresholds;
  StoredHierarchy hierarchy;
  StoredSettings settings;
  StoredVocabulary vocabulary;
  StoredFitted fitted;
  StoredEnum predictor = 0;
  RASMINE_STORED(read_options_json, profiles, thresholds, hierarchy, settings, vocabulary, fitted,
                 predictor)
};

// The model of `jobs train`.

struct StoredJobEncoding {
  std::uint32_t fields = 0;
  std::vector<std::string> failed_states;
  Since<2, StoredFlag> keeps_homes_apart{0};
  RASMINE_STORED(fields, failed_states, keeps_homes_apart)
};

struct StoredGroupHistory : Inlined {
  std::int64_t last_submit = 0, last_end = 0, last_failure = 0, last_run_time = 0;
  std::uint64_t scored = 0, failed = 0, recent_failures = 0, recent_unscored = 0;
  std::uint64_t unfinished = 0, burst = 0;
  double fading_scored = 0, fading_failed = 0;
  RASMINE_STORED(last_submit, last_end, last_failure, last_run_time, scored, failed,
                 recent_failures, recent_unscored, unfinished, burst, fading_scored, fading_failed)
};

struct StoredGroups : Inlined {
  std::vector<std::uint64_t> keys;
  Packed<StoredGroupHistory> histories;
  RASMINE_STORED(keys, histories)
};

struct StoredJobEvent {
  std::int64_t time = 0, submit = 0, run_time = 0;
  std::uint64_t ending = 0, id = 0;
  std::array<std::uint64_t, 4> keys{};
  RASMINE_STORED(time, ending, submit, id, run_time, keys)
};

struct StoredJobHistory {
  std::int64_t delay = 0, until = 0;
  Packed<StoredJobEvent> events;
  std::array<StoredGroups, 4> groups;
  RASMINE_STORED(delay, until, events, groups)
};

struct StoredRun : Inlined {
  std::int32_t limit_minutes = 0, seconds = 0, memory_asked_mib = 0, memory_used_mib = 0;
  std::int32_t exit_code = 0;
  StoredEnum end = 0;
  RASMINE_STORED(limit_minutes, seconds, memory_asked_mib, memory_used_mib, exit_code, end)
};

struct StoredRunRecord {
  StoredGroupHistory timeouts, memory_kills;
  std::array<StoredRun, 8> runs;
  RASMINE_STORED(timeouts, memory_kills, runs)
};

struct StoredRunGroups : Inlined {
  std::vector<std::uint64_t> keys;
  Packed<StoredRunRecord> histories;
  RASMINE_STORED(keys, histories)
};

struct StoredRunEvent : StoredJobEvent {
  StoredRun run;
  RASMINE_STORED(time, ending, submit, id, run_time, keys, run)
};

struct StoredRuns {
  std::int64_t delay = 0, until = 0;
  Packed<StoredRunEvent> events;
  std::array<StoredRunGroups, 4> groups;
  RASMINE_STORED(delay, until, events, groups)
};

struct StoredLimitModel {
  StoredEnum target = 0;
  StoredForest forest;
  RASMINE_STORED(target, forest)
};

struct StoredJobModel {
  static constexpr std::string_view kKind = "jobs";
  // Raise it when a feature of a model changes its meaning, too.
  static constexpr std::uint32_t kVersion = 2;

  StoredEnum method = 0;
  StoredJobEncoding encoding;
  std::string timezone;
  StoredForest forest;
  double threshold = 0;
  StoredJobHistory history;
  Since<2, std::vector<StoredLimitModel>> limits{};
  Since<2, StoredRuns> runs{};
  Since<2, std::vector<double>> advice_precisions{};
  Since<2, double> min_precision{0.5};
  RASMINE_STORED(method, encoding, timezone, forest, threshold, history, limits, runs,
                 advice_precisions, min_precision)
};

}  // namespace rasmine::io
