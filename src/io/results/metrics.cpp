#include "io/results/metrics.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "io/files/file.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::io {

void Metrics::begin(std::string_view name, std::string_view type, std::string_view help) {
  family_ = fmt::format("rasmine_{}", name);
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family_, help, type);
}

void Metrics::counter(std::string_view name, std::string_view help, double value) {
  begin(name, "counter", help);
  sample({}, value);
}

void Metrics::gauge(std::string_view name, std::string_view help, std::optional<double> value) {
  begin(name, "gauge", help);
  if (value) sample({}, *value);
}

void Metrics::sample(Labels labels, double value) {
  text_ += family_;
  char separator = '{';
  for (const auto& [label, text] : labels) {
    text_ += fmt::format("{}{}=\"{}\"", std::exchange(separator, ','), label,
                         absl::StrReplaceAll(printable(text), {{"\\", "\\\\"}, {"\"", "\\\""}}));
  }
  text_ += fmt::format("{} {}\n", labels.size() == 0 ? "" : "}", value);
}

void Metrics::require_writable(const std::string& path) {
  if (std::filesystem::is_directory(path)) {
    throw InputError(
        fmt::format("--metrics takes a file, such as rasmine.prom, and {} is a folder", path));
  }
  require_replaceable(path, "# HELP rasmine_",
                      "file of rasmine's metrics; move it away, or give another --metrics");
  const AtomicFile trial(path);
}

void Metrics::write(const std::string& path) const {
  write_file(path, text_);
}

}  // namespace rasmine::io
