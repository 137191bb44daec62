#include "kernels/predict/facts.hpp"

#include <set>

namespace rasmine::predict {
namespace {

Period widened(Period block, Margins margins) {
  return {block.first - margins.ahead, block.last + margins.back};
}

}  // namespace

std::vector<Period> cut_folds(const Failures& failures, Period period) {
  const std::vector<Failure>& all = failures.all();
  std::vector<Period> blocks;
  Micros first = period.first;
  for (std::size_t fold = 1; fold < kFolds; ++fold) {
    const std::size_t next = fold * all.size() / kFolds;
    const Micros last = all[next - 1].time + (all[next].time - all[next - 1].time) / 2;
    // Failures at one time stamp can leave a block empty, with last = first - 1.
    blocks.push_back({first, last});
    first = last + 1;
  }
  blocks.push_back({first, period.last});
  return blocks;
}

Periods training_periods(const std::vector<Period>& blocks, std::size_t tested, Scheme scheme,
                         Margins margins) {
  const std::size_t first = scheme == Scheme::kSliding ? tested - kWarmUpFolds : 0;
  const std::size_t last = scheme == Scheme::kKfold ? blocks.size() - 1 : tested;
  return subtract({{blocks[first].first, blocks[last].last}}, {widened(blocks[tested], margins)});
}

std::vector<Period> blocks_for_halves(const Periods& periods, const std::vector<Period>& blocks) {
  if (periods.empty() || periods[0].first <= blocks[kFolds - kWarmUpFolds].last) return blocks;
  constexpr Micros kParts = 4;
  const Micros first = periods[0].first;
  const Micros length = (blocks.back().last - first) / kParts + 1;
  std::vector<Period> parts;
  for (Micros part = 0; part < kParts; ++part)
    parts.push_back({first + part * length, first + (part + 1) * length - 1});
  return parts;
}

Periods alternate_blocks(const Periods& periods, const std::vector<Period>& blocks,
                         std::size_t parity, Margins margins) {
  Periods others;
  for (std::size_t block = 1 - parity; block < blocks.size(); block += 2) {
    others.push_back(widened(blocks[block], margins));
  }
  return subtract(periods, others);
}

std::vector<Micros> TrainingFacts::windows() const {
  std::set<Micros> windows = {settings.horizon.window};
  for (const Micros minutes : {5, 10, 15, 20, 30, 45, 60}) windows.insert(minutes * kMinute);
  return {windows.begin(), windows.end()};
}

Margins TrainingFacts::margins() const {
  const Micros lead = settings.horizon.lead;
  return {lead + settings.look_back(), lead + windows().back()};
}

Periods TrainingFacts::trainable(const Periods& periods) const {
  Periods before_maintenance = maintenance;
  for (Period& one : before_maintenance) one.first -= margins().ahead;
  return subtract(subtract(periods, subtract({period}, observed)), before_maintenance);
}

}  // namespace rasmine::predict
