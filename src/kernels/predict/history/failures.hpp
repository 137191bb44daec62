#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "kernels/predict/history/places.hpp"
#include "kernels/predict/periods.hpp"
#include "kernels/predict/settings.hpp"
#include "kernels/runs/run.hpp"

namespace rasmine::predict {

// What is predicted: an incident, a fatal event or an outage, on the machine or at one place. Every
// rank holds all of them, so it is kept small.
struct Failure {
  PlaceId place = kMachine;
  Micros time = 0;
  Micros last = 0;
  // Its first record's, which gives its category.
  std::uint32_t first_type = 0;
  // Where its detail begins in its list. Failures that are alike share one.
  std::uint32_t detail = 0;
};

struct FailureDetail {
  // Sorted.
  std::span<const std::uint64_t> types;
  // At machine scope only: the first few dozen locations that reported it, and the first by name.
  std::span<const PlaceId> reporters;
  std::string_view first_location;

  // At which levels `location` is in the same place as the failure.
  std::array<bool, kPlaceLevels> struck(std::string_view location, PlaceCache& place_cache) const;
};

// Failures in time order, as plain arrays that ranks can send.
struct FailureList {
  std::vector<Failure> failures;
  std::vector<std::uint64_t> details;

  FailureDetail detail_at(std::uint32_t begin) const;
  // Returns where it begins.
  std::uint32_t add_detail(const FailureDetail& detail);
  // Moves those that start in `periods` to a list of their own.
  FailureList take_within(const Periods& periods);
};

// Forms failures from any share of the fatal pieces.
class FailureBuilder {
 public:
  FailureBuilder(Target target, Micros incident_gap) : target_(target), gap_(incident_gap) {}

  // In time order. `place` is kMachine at machine scope.
  void add_fatal_piece(const Piece& piece, PlaceId place, std::string_view location);
  FailureList take();

  // The failures of the whole, from those of consecutive shares.
  FailureList join(std::vector<FailureList> shares) const;

 private:
  // The latest failure of a place, which may still grow.
  struct Growing {
    std::size_t index = 0;
    std::vector<std::uint64_t> types{};
    std::vector<PlaceId> reporters{};
    std::string first_location{};

    void add_type(std::uint64_t type);
    void add_reporter(PlaceId reporter);
    FailureDetail detail() const { return {types, reporters, first_location}; }
  };

  bool continues(const Failure& failure, Micros time) const {
    return target_ == Target::kIncident && time <= failure.last + gap_;
  }
  void finish(const Growing& growing);

  Target target_;
  Micros gap_;
  FailureList list_;
  absl::flat_hash_map<PlaceId, Growing> growing_;
  absl::flat_hash_map<WideHash, std::uint32_t> known_details_;
};

// All failures, for looking up what followed a snapshot.
class Failures {
 public:
  Failures() = default;
  explicit Failures(FailureList list);

  const FailureList& list() const { return list_; }
  const std::vector<Failure>& all() const { return list_.failures; }
  FailureDetail detail(const Failure& failure) const { return list_.detail_at(failure.detail); }
  std::span<const Failure> within(Period period) const;
  std::uint64_t count(const Periods& periods) const;

  // The first at the place strictly after `time`, or null.
  const Failure* next(PlaceId place, Micros time) const;
  Micros next_time(PlaceId place, Micros time) const;
  // The indices of those at the place that have a record in `period`, or span it.
  std::span<const std::uint32_t> overlapping(PlaceId place, Period period) const;

  // The times between consecutive failures of a place, where both lie in one period.
  std::vector<Micros> gaps(const Periods& periods) const;
  // The share of the periods' time, over `places` places, from which a failure is in the cover.
  double chance(const Periods& periods, std::uint64_t places, Horizon horizon) const;

 private:
  std::span<const Micros> times_after(PlaceId place, Micros time) const;
  // Of the failure before it at its place, or kLongAgo.
  Micros previous_time(const Failure& failure) const;

  struct IndexRange {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };

  FailureList list_;
  // The failures' times and indices in order of place, and where each place's are.
  std::vector<Micros> times_;
  std::vector<std::uint32_t> indices_;
  absl::flat_hash_map<PlaceId, IndexRange> places_;
  // By failure: the index of the one before it at its place, or its own.
  std::vector<std::uint32_t> previous_;
};

}  // namespace rasmine::predict
