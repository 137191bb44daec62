#include "io/itemsets/fimi_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "io/itemsets/fimi_parser.hpp"
#include "io/text/record_source.hpp"
#include "kernels/base/error.hpp"
#include "mpi/partition.hpp"

namespace rasmine::io {
namespace {

class ShareReader {
 public:
  ShareReader(mpi::Communicator& comm, const std::string& path, std::uint64_t most_bytes)
      : comm_(comm), name_(path == "-" ? "standard input" : path), most_bytes_(most_bytes) {}

  void read_byte_range(TextInput& input) {
    const mpi::Share share = mpi::even_share(input.file().size(), comm_.rank(), comm_.size());
    RecordSource source = source_of(input);
    source.select(share.begin, share.end);
    std::uint64_t lines = 0;
    for (std::optional<Chunk> chunk; parser_.problem().empty() && (chunk = source.next());) {
      lines += parse(chunk->text);
    }
    end_round(lines);
  }

  // Only the root has an input. It unpacks a block for each rank in each round.
  void read_dealt_blocks(std::optional<TextInput>& input) {
    std::optional<RecordSource> source;
    if (input) source.emplace(source_of(*input));
    for (bool more = true; more;) {
      std::vector<std::string> blocks(comm_.size());
      if (source)
        std::ranges::generate(blocks, [&] { return source->next().value_or(Chunk()).text; });
      more = end_round(parse(comm_.exchange(std::move(blocks))[0])) > 0;
    }
  }

  LabelledTransactions finish() && { return std::move(parser_).finish(); }

 private:
  // A transaction may be as long as memory allows.
  RecordSource source_of(TextInput& input) const {
    return RecordSource(input, {.line_ends = line_ends_of(input), .longest_bytes = most_bytes_});
  }

  std::uint64_t parse(std::string_view block) {
    const bool is_ended = block.empty() || block.ends_with('\n') || block.ends_with('\r');
    const std::uint64_t lines =
        is_ended ? parser_.parse(block) : parser_.parse(std::string(block) + '\n');
    if (parser_.memory_bytes() <= most_bytes_) return lines;
    throw InputError(fmt::format(
        "one rank's share of {} does not fit in its memory; use more ranks or raise --memory",
        name_));
  }

  // The lowest rank that fails is the one that is heard, and the ranks before it have counted all
  // their lines. Returns the lines of the round.
  std::uint64_t end_round(std::uint64_t own_lines) {
    const std::vector<std::uint64_t> lines = comm_.all_gather_value(own_lines);
    if (!parser_.problem().empty()) {
      const auto own_end = lines.begin() + comm_.rank() + 1;
      const std::uint64_t line = std::accumulate(lines.begin(), own_end, earlier_lines_ + 1);
      throw InputError(fmt::format("{}, line {}: {}", name_, line, parser_.problem()));
    }
    const std::uint64_t all = std::accumulate(lines.begin(), lines.end(), std::uint64_t{0});
    earlier_lines_ += all;
    return all;
  }

  mpi::Communicator& comm_;
  std::string name_;
  std::uint64_t most_bytes_;
  FimiParser parser_;
  std::uint64_t earlier_lines_ = 0;
};

}  // namespace

LabelledTransactions read_fimi(mpi::Communicator& comm, const std::string& path,
                               std::uint64_t most_bytes) {
  std::optional<TextInput> input;
  if (comm.is_root()) input.emplace(path);
  ShareReader reader(comm, path, most_bytes);
  if (comm.any(input && input->plain_offset())) {
    reader.read_byte_range(input ? *input : input.emplace(path));
  } else {
    reader.read_dealt_blocks(input);
  }
  comm.vote();
  return std::move(reader).finish();
}

}  // namespace rasmine::io
