#include "stages/predict/mine.hpp"

#include "io/results/result_file.hpp"
#include "stages/predict/learning.hpp"
#include "stages/predict/learning_store.hpp"
#include "stages/predict/train.hpp"

namespace rasmine::stages {

predict::MinedRules mine(Context& context, const std::filesystem::path& store,
                         const predict::Settings& settings) {
  StageTimer timer(context, "mine");
  const LearningStore opened(context, store, settings.target);
  const auto compute = [&](io::ResultFile::Output& /*output*/) {
    auto rules = context.comm.is_root() ? kept_rules(opened, settings) : std::nullopt;
    if (!context.comm.any(rules.has_value())) {
      SlicedLog log(context, opened.timeline(), settings, Learn::kBasePredictors);
      const predict::Fitted fitted = learn(log, {final_training_set(log.facts(), 0)})[0];
      if (context.comm.is_root()) rules = describe_rules(log.facts(), fitted);
      timer.add_work(log.pieces_played());
    }
    return std::move(rules).value_or(predict::MinedRules());
  };
  return opened.result(io::kMineStage).update(context.comm, io::to_json(shown(settings)), compute);
}

}  // namespace rasmine::stages
