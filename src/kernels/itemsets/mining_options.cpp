#include "kernels/itemsets/mining_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <string>

namespace rasmine {

MinSupport MinSupport::parse(std::string_view text) {
  constexpr std::size_t kMostDecimals = 16;
  MinSupport parsed;
  std::string digits(text);
  if (digits.ends_with('%')) {
    digits.pop_back();
    parsed.denominator_ = 100;
    const std::size_t point = digits.find('.');
    if (point != std::string::npos && digits.size() - point <= kMostDecimals + 1) {
      digits.erase(point, 1);
      for (std::size_t place = point; place < digits.size(); ++place) parsed.denominator_ *= 10;
    }
  }
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, parsed.numerator_);
  if (error != std::errc() || stop != end || parsed.numerator_ == 0 ||
      (parsed.denominator_ != 0 && parsed.numerator_ > parsed.denominator_)) {
    throw InputError(fmt::format(
        "'{}' is not a support: give a whole number of transactions from 1 up, such as 100, or a "
        "percentage above 0 and up to 100, such as 2.5%",
        text));
  }
  return parsed;
}

Support MinSupport::among(Support transactions) const {
  if (denominator_ == 0) return numerator_;
  const __uint128_t product = static_cast<__uint128_t>(numerator_) * transactions;
  return std::max<Support>(1, static_cast<Support>((product + denominator_ - 1) / denominator_));
}

}  // namespace rasmine
