#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "kernels/base/phrase.hpp"

namespace rasmine::cli {

// A value as a terminal shows it. Control characters are escaped, so no text from the user's files
// can steer the terminal, whether or not its caller thought of that. Whole numbers are counts.
struct TerminalText {
  TerminalText(const std::convertible_to<std::string_view> auto& words) : text(printable(words)) {}
  TerminalText(const Phrase& phrase) : TerminalText(phrase.text()) {}
  template <class T>
  requires std::integral<T> || std::is_enum_v<T> TerminalText(T value)
      : text(phrase_detail::shown(value, false)) {}

  std::string text;
};

// As fmt::print, for every summary that people read.
template <class... Parts>
void print_text(fmt::format_string<phrase_detail::Shown<Parts>...> form, const Parts&... parts) {
  [[maybe_unused]] const auto shown =
      []<class Part>(const Part& part) -> phrase_detail::Shown<Part> {
    if constexpr (std::floating_point<Part>) {
      return part;
    } else {
      return TerminalText(part).text;
    }
  };
  fmt::print(form, shown(parts)...);
}

// A score or an amount in a table, or "-" if it is not known.
std::string fixed(std::optional<double> value, int digits = 3);

// A column that holds only numbers is aligned to the right.
class TextTable {
 public:
  using Row = std::vector<TerminalText>;

  // With no names there is no heading.
  explicit TextTable(Row names = {}, const Row& more = {});

  void add_row(Row cells, const Row& more = {});
  void print(std::FILE* out = stdout) const;
  // After an empty line, and under the title if there is one.
  void print_apart(const TerminalText& title = "") const;

 private:
  bool has_heading_;
  std::vector<Row> rows_;
};

}  // namespace rasmine::cli
