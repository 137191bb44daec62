#pragma once

#include <filesystem>

#include "io/store/timeline.hpp"
#include "kernels/predict/scoring/figures.hpp"
#include "stages/report/page_names.hpp"
#include "stages/report/part.hpp"
#include "stages/report/time_bins.hpp"

namespace rasmine::stages::report {

struct LogView {
  const std::filesystem::path& store;
  const io::Timeline& timeline;
  const TimeBins& bins;
  PageNames& names;
};

// Adds what `mine` and `evaluate` found, or says why there is nothing.
void describe_prediction(const LogView& log, io::Verdict& verdict, Json& figures);

}  // namespace rasmine::stages::report
