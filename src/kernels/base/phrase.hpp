#pragma once

#include <fmt/format.h>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "kernels/base/fields.hpp"
#include "kernels/base/text.hpp"

// The one wording of counts, amounts, shares and durations, wherever people read them.
namespace rasmine {

// Text for people, with a second form that holds nothing from the user's files. It is built from
// literals, numbers and other phrases. No string turns into one by itself, so none can slip into
// the anonymous form.
class Phrase {
 public:
  Phrase() = default;
  template <std::size_t N>
  Phrase(const char (&literal)[N]) : text_(literal), anonymous_(literal) {}
  // The user's text, and what takes its place.
  Phrase(std::string text, const Phrase& substitute)
      : text_(std::move(text)), anonymous_(substitute.anonymous_) {}
  // For text that the program made of its own words, numbers and times.
  static Phrase own(std::string_view text) {
    Phrase phrase;
    phrase.text_ = phrase.anonymous_ = text;
    return phrase;
  }

  const std::string& text(bool anonymous = false) const { return anonymous ? anonymous_ : text_; }
  bool empty() const { return text_.empty(); }

  Phrase& operator+=(const Phrase& more) {
    text_ += more.text_;
    anonymous_ += more.anonymous_;
    return *this;
  }
  friend Phrase operator+(Phrase first, const Phrase& second) { return first += second; }
  bool operator==(const Phrase&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& text_& anonymous_;
  }

 private:
  std::string text_;
  std::string anonymous_;
};

namespace phrase_detail {

inline std::string shown(const Phrase& phrase, bool anonymous) {
  return phrase.text(anonymous);
}
std::string shown(std::integral auto count, bool /*anonymous*/) {
  return format_count(count);
}
template <class Enum>
requires std::is_enum_v<Enum> std::string shown(Enum value, bool /*anonymous*/) {
  return std::string(name_of(value));
}
double shown(std::floating_point auto number, bool /*anonymous*/) {
  return number;
}
template <class T>
using Shown = std::conditional_t<std::floating_point<T>, double, std::string>;

}  // namespace phrase_detail

// As fmt::format, of phrases, numbers and named enums alone. A whole number is a count, written as
// "1,234".
template <class... Parts>
Phrase say(fmt::format_string<phrase_detail::Shown<Parts>...> form, const Parts&... parts) {
  return {fmt::format(form, phrase_detail::shown(parts, false)...),
          Phrase::own(fmt::format(form, phrase_detail::shown(parts, true)...))};
}

inline Phrase only_if(bool applies, const Phrase& phrase) {
  return applies ? phrase : Phrase();
}

// "1 job", "1,200 jobs"
inline Phrase say_count(std::uint64_t count, const Phrase& noun) {
  return say("{} {}{}", count, noun, only_if(count != 1, "s"));
}

// "0.35", "7.5", "1,200": two significant digits below 10, and a whole number from there on.
Phrase say_amount(double value);

// "12.5%". Nearly none is "<0.1%", and nearly all is ">99.9%".
Phrase say_share(double share);

// "40 minutes", "7.5 hours", "12 days". The page's format.js has the same rule.
Phrase say_duration(double seconds);

}  // namespace rasmine

template <>
struct fmt::formatter<rasmine::Phrase> : fmt::formatter<std::string_view> {
  auto format(const rasmine::Phrase& phrase, format_context& context) const {
    return formatter<std::string_view>::format(phrase.text(), context);
  }
};
