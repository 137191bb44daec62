#include "io/results/json.hpp"

#include <absl/time/time.h>

namespace rasmine::io {

std::string dump_json(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

Micros json_detail::parse_timestamp(const std::string& text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr)) {
    throw std::invalid_argument("'" + text + "' is no time");
  }
  return absl::ToUnixMicros(time);
}

}  // namespace rasmine::io
