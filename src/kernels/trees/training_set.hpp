#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/trees/matrix.hpp"

namespace rasmine::trees {

using Bin = std::uint16_t;
inline constexpr std::size_t kMostBins = 65536;

// One feature of a training set: the bin of each row, and the values that each bin spans.
struct BinnedFeature {
  std::vector<Bin> bin_of_row;
  std::vector<float> lowest;
  std::vector<float> highest;

  RASMINE_FIELDS(bin_of_row, lowest, highest)
};

// Cuts one feature's values into at most `max_bins` bins: one for each value where they suffice,
// and else by quantiles.
BinnedFeature bin_feature(std::vector<float> values, std::size_t max_bins);

// Labelled samples, ready to grow trees on. A sample of weight w counts as w copies, and takes 4w
// bytes.
class TrainingSet {
 public:
  // A label is 0 or 1. With no weights, each sample weighs 1. Samples that look alike once they
  // are binned share a row.
  TrainingSet(const Matrix& samples, std::span<const std::uint8_t> labels,
              std::size_t max_bins = 64, std::span<const std::uint32_t> weights = {});
  // Each sample keeps its own row. That gives the same trees, and suits samples that seldom repeat.
  TrainingSet(std::vector<BinnedFeature> features, std::span<const std::uint8_t> labels);

  std::size_t rows() const { return rows_; }
  const std::vector<BinnedFeature>& features() const { return features_; }

  // The row of every copy of every sample with this label.
  const std::vector<std::uint32_t>& rows_with(bool label) const { return rows_with_[label]; }

 private:
  void share_rows(std::span<const std::uint8_t> labels, std::span<const std::uint32_t> weights);

  std::size_t rows_ = 0;
  std::vector<BinnedFeature> features_;
  std::array<std::vector<std::uint32_t>, 2> rows_with_;
};

}  // namespace rasmine::trees
