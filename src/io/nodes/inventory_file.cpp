#include "io/nodes/inventory_file.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "io/nodes/inventory_formats.hpp"
#include "io/text/line_reader.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::io {

InventoryText read_inventory_text(const std::string& path) {
  constexpr std::size_t kMostBytes = 256'000'000;
  TextInput input(path);
  LineReader lines(input);
  InventoryText file{input.name(), {}};
  while (const auto line = lines.next()) {
    append_as_utf8(*line, file.text);
    file.text += '\n';
    if (file.text.size() > kMostBytes) {
      FileLine{file.name, lines.line_number()}.fail(
          fmt::format("the inventory is longer than the limit of {}", format_bytes(kMostBytes)));
    }
  }
  // A space pasted from a web page must not make another place.
  absl::StrReplaceAll({{"\u00a0", " "}}, &file.text);
  return file;
}

nodes::Inventory read_inventory(const std::string& path) {
  const InventoryText file = read_inventory_text(path);
  InventoryBuilder builder;
  const bool is_conf = is_slurm_conf(file.text);
  if (is_topology_yaml(file.text)) {
    add_topology_yaml(file, builder);
  } else if (is_conf) {
    add_slurm_nodes(read_slurm_conf(file), builder);
  } else {
    add_table_of_nodes(file, builder);
  }
  if (builder.size() == 0) {
    throw InputError(
        fmt::format("{} lists no nodes{}", file.name,
                    is_conf ? ": it has no NodeName=, SwitchName= or BlockName=" : ""));
  }
  return builder.finish();
}

}  // namespace rasmine::io
