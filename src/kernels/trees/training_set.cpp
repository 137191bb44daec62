#include "kernels/trees/training_set.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <stdexcept>
#include <utility>

#include "kernels/base/random.hpp"
#include "kernels/trees/bin_search.hpp"

namespace rasmine::trees {
namespace {

constexpr std::size_t kSamplesPerQuantile = 16;

// The highest value of each bin, ascending.
std::vector<float> bin_tops(std::span<const float> column, std::size_t max_bins) {
  absl::flat_hash_set<float> distinct;
  // Values that were lately inserted, by a hash of their bits. No value is a NaN.
  std::array<std::uint32_t, 256> lately{};
  lately.fill(UINT32_MAX);
  for (const float value : column) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    if (std::exchange(lately[bits * 0x9e3779b1U >> 24], bits) == bits) continue;
    distinct.insert(value);
    if (distinct.size() > max_bins) break;
  }
  std::vector<float> tops;
  if (distinct.size() <= max_bins) {
    tops.assign(distinct.begin(), distinct.end());
    std::sort(tops.begin(), tops.end());
    return tops;
  }
  const std::size_t stride = column.size() / (max_bins * kSamplesPerQuantile) + 1;
  std::vector<float> sample;
  for (std::size_t i = 0; i < column.size(); i += stride) sample.push_back(column[i]);
  std::sort(sample.begin(), sample.end());
  // A common value fills one bin only, and the others share what is left evenly.
  for (auto next = sample.begin(); next != sample.end();) {
    const auto bins_left = static_cast<std::ptrdiff_t>(max_bins - tops.size());
    tops.push_back(next[(sample.end() - next - 1) / bins_left]);
    next = std::upper_bound(next, sample.end(), tops.back());
  }
  // The sample's greatest is seldom passed, so this branch is cheaper than a running maximum.
  for (const float value : column) {
    if (value > tops.back()) [[unlikely]]
      tops.back() = value;
  }
  return tops;
}

// `padded` holds the column and then kBinSearchPadding more values. The feature gets a bin for each
// sample.
BinnedFeature bin_column(std::span<const float> padded, std::size_t max_bins) {
  const std::span<const float> column = padded.first(padded.size() - kBinSearchPadding);
  BinnedFeature feature;
  feature.lowest = feature.highest = bin_tops(column, max_bins);
  feature.bin_of_row.resize(padded.size());
  if (!column.empty())
    find_bins(feature.highest, column.data(), column.size(), feature.bin_of_row.data());
  feature.bin_of_row.resize(column.size());
  for (std::size_t i = 0; i < column.size(); ++i) {
    float& lowest = feature.lowest[feature.bin_of_row[i]];
    if (column[i] < lowest) lowest = column[i];
  }
  return feature;
}

// Takes as many columns at a time as share a cache line.
std::vector<BinnedFeature> bin_columns(const Matrix& samples, std::size_t max_bins) {
  const std::size_t at_once = std::min<std::size_t>(16, samples.columns);
  const std::size_t rows = samples.rows();
  std::vector<float> columns(at_once * (rows + kBinSearchPadding));
  std::vector<BinnedFeature> features;
  for (std::size_t first = 0; first < samples.columns; first += at_once) {
    const std::size_t count = std::min(at_once, samples.columns - first);
    for (std::size_t i = 0; i < rows; ++i) {
      const float* values = &samples.values[i * samples.columns + first];
      for (std::size_t f = 0; f < count; ++f)
        columns[f * (rows + kBinSearchPadding) + i] = values[f];
    }
    for (std::size_t f = 0; f < count; ++f) {
      features.push_back(bin_column(
          {&columns[f * (rows + kBinSearchPadding)], rows + kBinSearchPadding}, max_bins));
    }
  }
  return features;
}

// Tabulation hashing: two samples with different bins agree once in 2^64 times.
std::vector<std::uint64_t> hash_samples(const std::vector<BinnedFeature>& features,
                                        std::size_t samples) {
  std::vector<std::uint64_t> hashes(samples);
  std::vector<std::uint64_t> table;
  Random random(0);
  for (const BinnedFeature& feature : features) {
    table.resize(feature.highest.size());
    for (std::uint64_t& bits : table) bits = random.next();
    if (table.size() == 1) continue;
    for (std::size_t i = 0; i < samples; ++i) hashes[i] ^= table[feature.bin_of_row[i]];
  }
  return hashes;
}

}  // namespace

BinnedFeature bin_feature(std::vector<float> values, std::size_t max_bins) {
  values.resize(values.size() + kBinSearchPadding);
  return bin_column(values, std::clamp<std::size_t>(max_bins, 2, kMostBins));
}

TrainingSet::TrainingSet(const Matrix& samples, std::span<const std::uint8_t> labels,
                         std::size_t max_bins, std::span<const std::uint32_t> weights) {
  if (labels.size() != samples.rows() || (!weights.empty() && weights.size() != labels.size()) ||
      samples.columns > std::numeric_limits<std::uint16_t>::max()) {
    throw std::invalid_argument("a training set needs one label and one weight for each sample");
  }
  features_ = bin_columns(samples, std::clamp<std::size_t>(max_bins, 2, kMostBins));
  share_rows(labels, weights);
}

TrainingSet::TrainingSet(std::vector<BinnedFeature> features, std::span<const std::uint8_t> labels)
    : rows_(labels.size()), features_(std::move(features)) {
  for (std::uint32_t row = 0; row < rows_; ++row) rows_with_[labels[row] != 0].push_back(row);
}

void TrainingSet::share_rows(std::span<const std::uint8_t> labels,
                             std::span<const std::uint32_t> weights) {
  const std::vector<std::uint64_t> hashes = hash_samples(features_, labels.size());
  absl::flat_hash_map<std::uint64_t, std::uint32_t> row_of(labels.size());
  std::vector<std::uint32_t> sample_of_row;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const auto [entry, is_new] = row_of.try_emplace(hashes[i], row_of.size());
    if (is_new) sample_of_row.push_back(i);
    for (std::uint32_t copies = weights.empty() ? 1 : weights[i]; copies > 0; --copies) {
      rows_with_[labels[i] != 0].push_back(entry->second);
    }
  }
  rows_ = row_of.size();
  if (rows_ == labels.size()) return;
  for (BinnedFeature& feature : features_) {
    std::vector<Bin>& bins = feature.bin_of_row;
    for (std::size_t row = 0; row < rows_; ++row) bins[row] = bins[sample_of_row[row]];
    bins.resize(rows_);
  }
}

}  // namespace rasmine::trees
