#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <filesystem>

#include "io/nodes/inventory_formats.hpp"
#include "kernels/base/text.hpp"
#include "kernels/records/blanks.hpp"

namespace rasmine::io {
namespace {

constexpr std::size_t kMostIncludes = 1000;

// Cuts off the first line, and gives it without its comment and the blanks at its end.
std::string take_conf_text(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(line.size() + 1);
  // In `scontrol -o show node`, the name of the kernel holds a "#".
  const bool has_comments = line.find(" CPUAlloc=") > line.find('#');
  std::string text;
  for (std::size_t at = 0; at < line.size() && (line[at] != '#' || !has_comments); ++at) {
    if (line.substr(at).starts_with("\\#")) ++at;
    text += line[at];
  }
  while (!text.empty() && is_trimmed(text.back())) text.pop_back();
  return text;
}

ConfLine split_conf_line(const std::string& text, const FileLine& where) {
  static const RE2 kPair(R"re((\w+)\s*[-+*/]?=(?:\s*"([^"]*)"|(\S+)|\s+([^\s=]+)(?:\s|$)|))re");
  ConfLine line{.where = where};
  re2::StringPiece rest(text);
  // scontrol does not quote what people wrote, which may look like more settings.
  bool is_in_remark = false;
  for (std::string key, quoted, bare, spaced;
       RE2::FindAndConsume(&rest, kPair, &key, &quoted, &bare, &spaced);) {
    absl::AsciiStrToLower(&key);
    if (key == "feature" || key == "availablefeatures") key = "features";
    const std::string value = quoted + bare + spaced;
    if (line.kind.empty()) {
      line.kind = key;
      line.name = value;
    } else if (!is_in_remark || !line.values.contains(key)) {
      line.values[key] = value;
    }
    is_in_remark = is_in_remark || key == "reason" || key == "comment" || key == "extra";
  }
  return line;
}

class ConfReader {
 public:
  void read(const InventoryText& file) {
    static const RE2 kInclude(R"re((?i)\s*include\s+"?([^"=]+)"?)re");
    std::uint64_t number = 0;
    for (std::string_view rest = file.text; !rest.empty();) {
      const FileLine where{file.name, ++number};
      std::string text = take_conf_text(rest);
      for (; text.ends_with('\\') && !rest.empty(); ++number) {
        text.pop_back();
        text += take_conf_text(rest);
      }
      if (std::string path; RE2::FullMatch(text, kInclude, &path)) {
        include(path, where);
      } else {
        add(split_conf_line(text, where), text.starts_with(' ') || text.starts_with('\t'));
      }
    }
  }

  std::vector<ConfLine> take_lines() { return std::move(lines_); }

 private:
  void add(ConfLine line, bool is_indented) {
    static const RE2 kOwnLine(
        "(?:node|partition|switch|block|cluster|frontend)name|nodeset|downnodes");
    static const RE2 kUsedKey("features|nodes|state|switches|nodehostname|nodeaddr|partitions");
    if (line.kind.empty()) return;
    if (line.kind == "clustername") cluster_ = absl::AsciiStrToLower(line.name);
    // scontrol goes on with a node or a partition in indented lines.
    const bool goes_on = is_indented && !lines_.empty() && !RE2::FullMatch(line.kind, kOwnLine);
    if (goes_on) line.values[line.kind] = line.name;
    // Only these matter, and a DEFAULT with many others would be copied to every line.
    std::erase_if(line.values, [](const auto& entry) {
      return !RE2::FullMatch(entry.first, kUsedKey) || entry.second == "(null)";
    });
    if (goes_on) return lines_.back().values.merge(line.values);
    auto& defaults = defaults_[line.kind];
    line.values.insert(defaults.begin(), defaults.end());
    if (absl::AsciiStrToLower(line.name) == "default") {
      defaults = line.values;
    } else {
      lines_.push_back(std::move(line));
    }
  }

  // A copy of a configuration has its included files beside it, wherever they once were.
  void include(const std::string& written, const FileLine& where) {
    namespace fs = std::filesystem;
    if (++includes_ > kMostIncludes) {
      where.fail(
          fmt::format("more files are included than the limit of {}", format_count(kMostIncludes)));
    }
    const fs::path named = absl::StrReplaceAll(written, {{"%c", cluster_}});
    const fs::path folder = fs::path(where.file).parent_path();
    std::error_code ignored;
    fs::path path = folder / named;
    if (!fs::is_regular_file(path, ignored)) path = folder / named.filename();
    if (!fs::is_regular_file(path, ignored)) {
      where.fail(fmt::format("cannot find the included file {}", named.string()));
    }
    including_.push_back(where.file);
    for (const std::string& outer : including_) {
      if (fs::equivalent(outer, path, ignored)) where.fail(path.string() + " includes itself");
    }
    read(read_inventory_text(path));
    including_.pop_back();
  }

  std::vector<ConfLine> lines_;
  std::map<std::string, decltype(ConfLine::values)> defaults_;
  std::string cluster_;
  std::vector<std::string> including_;
  std::size_t includes_ = 0;
};

}  // namespace

bool is_slurm_conf(std::string_view text) {
  // A spreadsheet's "sep=;" is too short to match.
  static const RE2 kSetting(R"((?i)^\s*(?:[a-z]\w{3,}\s*=|include\s+[^\s,;]+$))");
  while (!text.empty()) {
    const std::string line = take_conf_text(text);
    if (!line.empty()) return RE2::PartialMatch(line, kSetting);
  }
  return false;
}

std::vector<ConfLine> read_slurm_conf(const InventoryText& file) {
  ConfReader reader;
  reader.read(file);
  return reader.take_lines();
}

}  // namespace rasmine::io
