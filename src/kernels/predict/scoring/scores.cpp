#include "kernels/predict/scoring/scores.hpp"

namespace rasmine::predict {

ScoreIntervals bootstrap(std::span<const Score> blocks) {
  return bootstrap_difference(blocks, std::vector<Score>(blocks.size()));
}

ScoreIntervals bootstrap_difference(std::span<const Score> first, std::span<const Score> second) {
  const auto interval = [&](double (Score::*figure)() const) {
    return bootstrap_interval(first.size(), [&](std::span<const std::size_t> drawn) {
      Score one;
      Score other;
      for (const std::size_t block : drawn) {
        one += first[block];
        other += second[block];
      }
      return (one.*figure)() - (other.*figure)();
    });
  };
  return {interval(&Score::precision), interval(&Score::recall), interval(&Score::f1)};
}

}  // namespace rasmine::predict
