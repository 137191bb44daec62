#pragma once

#include <fmt/core.h>

#include <utility>

#include "kernels/base/text.hpp"

namespace rasmine::cli {

// As fmt::print, for every summary that people read. No text from the user's files can steer the
// terminal, whether or not its caller thought of that.
template <class... Parts>
void print_text(fmt::format_string<Parts...> form, Parts&&... parts) {
  fmt::print("{}", printable(fmt::format(form, std::forward<Parts>(parts)...), "\n"));
}

}  // namespace rasmine::cli
