#pragma once

#include <filesystem>

#include "io/results/result_file.hpp"
#include "io/store/manifest_file.hpp"
#include "io/store/timeline.hpp"
#include "kernels/predict/settings.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// The result of a learning stage, whatever its target. One for job-loss is of the jobs too, and is
// not found once they have changed.
io::ResultFile find_learnt_result(const io::Timeline& timeline, const io::Stage& stage);

// A store that stays the same while a stage adds its file: the command holds its lock or a
// snapshot.
class LearningStore {
 public:
  // Collective. Throws InputError if the store lacks what the target needs.
  LearningStore(Context& context, const std::filesystem::path& store,
                predict::Target target = predict::Target::kIncident);

  const io::Timeline& timeline() const { return timeline_; }
  io::ResultFile result(const io::Stage& stage) const {
    return {timeline_.paths().store, stage, fingerprint_};
  }

 private:
  io::Timeline timeline_;
  std::uint64_t fingerprint_;
};

enum class Earlier : std::uint8_t { kMine, kEvaluateOrElseMine };

// Says so if the earlier stage's result in the store was made with other settings.
void note_other_settings(const Context& context, const LearningStore& store,
                         const predict::Settings& settings, Earlier earlier);

}  // namespace rasmine::stages
