#include <algorithm>
#include <cmath>

#include "kernels/predict/learning/rules.hpp"

namespace rasmine::predict {
namespace {

// That a log with nothing to foretell its failures gives any proven rule.
constexpr double kFalseRuleChance = 0.05;
constexpr std::uint64_t kFewestFailuresOfProof = 2;

// By Chernoff's bound, luck gives a share so far above `expected` with a probability of at most
// exp(-result). Unlike standard deviations, that also holds where failures are rare.
double surprise(double trials, double observed, double expected) {
  if (observed <= expected) return 0;
  const auto term = [](double p, double q) { return p > 0 ? p * std::log(p / q) : 0; };
  return trials * (term(observed, expected) + term(1 - observed, 1 - expected));
}

}  // namespace

std::vector<Body> Candidates::proven(std::span<const std::uint32_t> selected,
                                     std::span<const Evidence> evidence, double chance,
                                     std::size_t types) const {
  // By body: the best of chance and the confidence of any part of it.
  std::vector<double> to_beat(frequent_.bodies.size(), chance);
  for (std::size_t body = 0; body < to_beat.size(); ++body) {
    for (const std::uint32_t parent : parents_[body]) {
      to_beat[body] = std::max({to_beat[body], to_beat[parent], evidence[parent].confidence()});
    }
  }
  // A type that came before no failure was tried too.
  const auto tries = static_cast<double>(frequent_.bodies.size() + types);
  const auto is_proven = [&](std::uint32_t body) {
    // A burst of sightings before one failure is one piece of evidence.
    const std::uint64_t failures = std::min(evidence[body].followed, holders_.back()[body]);
    if (failures < kFewestFailuresOfProof) return false;
    const double confidence = evidence[body].confidence();
    return surprise(static_cast<double>(failures) / confidence, confidence, to_beat[body]) >
           std::log(tries / kFalseRuleChance);
  };
  std::vector<Body> bodies;
  for (const std::uint32_t body : selected) {
    if (settings_.confidence == Confidence::kEventSets || is_proven(body)) {
      bodies.push_back(frequent_.bodies[body]);
    }
  }
  std::ranges::sort(bodies);
  return bodies;
}

}  // namespace rasmine::predict
