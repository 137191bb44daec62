#pragma once

#include <string>
#include <vector>

#include "kernels/predict/history/recent_locations.hpp"
#include "kernels/predict/learning/base_learner.hpp"
#include "kernels/predict/learning/stacked.hpp"
#include "kernels/predict/settings.hpp"
#include "kernels/predict/vocabulary.hpp"
#include "kernels/records/location_hierarchy.hpp"
#include "kernels/runs/run.hpp"

namespace rasmine::predict {

// All predictors, as learnt from one training set.
struct Fitted {
  // By the set's windows.
  std::vector<BaseModel> bases;
  // The settings' own window, whose base predictors feed the stacked one.
  std::size_t main_window = 0;
  StackedModel stacked;
  HintRecords hints;
  // Below the settings' if longer bodies were too many.
  std::uint32_t max_body = 0;

  const BaseModel& main() const { return bases.at(main_window); }
};

// What `train` writes and `predict` applies. io/model/schema.hpp says what its file holds.
struct Model {
  // How its logs were read and compressed, so that new ones are seen the same way.
  std::string read_options_json;
  std::vector<std::string> profiles;
  Thresholds thresholds;
  LocationHierarchy hierarchy;

  Settings settings;
  Vocabulary vocabulary;
  Fitted fitted;
  PredictorKind predictor = PredictorKind::kMeta;

  // Whether a model read from a file is safe to apply.
  bool is_valid() const;
};

}  // namespace rasmine::predict
