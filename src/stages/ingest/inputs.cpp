#include "stages/ingest/inputs.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <ctime>

#include "io/text/record_source.hpp"
#include "io/text/text_input.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/hash.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/serialize.hpp"

namespace rasmine::stages {
namespace {

namespace fs = std::filesystem;

// A file that nobody has written to for this long is finished, newline or not.
constexpr std::time_t kSettledSeconds = 3600;
constexpr std::size_t kDamageCheckBytes = 4 << 20;

void copy_pipe(const std::string& from, const std::string& to) {
  io::File pipe = io::File::open(from);
  io::File copy = io::File::create(to);
  std::string buffer(1 << 20, '\0');
  for (std::size_t count = buffer.size(); count == buffer.size();) {
    count = pipe.read(buffer);
    copy.write({buffer.data(), count});
  }
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  return fs::weakly_canonical(path).string().starts_with((folder / "").string());
}

std::vector<Input> list_on_root(const std::vector<std::string>& logs, const io::StorePaths& paths) {
  const fs::path store = fs::canonical(paths.store);
  std::vector<Input> inputs;
  for (const std::string& log : logs) {
    // A store inside a folder of logs is not one of the logs.
    const bool holds_store = fs::is_directory(log) && is_inside(store, fs::canonical(log));
    for (const std::string& file : io::expand_inputs({log})) {
      if (holds_store && is_inside(file, store)) continue;
      Input& input = inputs.emplace_back();
      input.name = file == "-" ? "standard input" : file;
      input.path = file;
      if (file != "-" && !file.starts_with("/dev/") && fs::is_regular_file(file)) continue;
      input.path =
          paths.segments() / fmt::format("input-{:06}{}", inputs.size(), io::kTemporarySuffix);
      copy_pipe(file, input.path);
    }
  }
  return inputs;
}

// Picks the longest source that the file begins with, or else one that begins with the file.
// `print_up_to` gives the file's print at rising lengths, or at its end if that comes first.
template <class PrintUpTo>
void find_source(Input& input, const std::vector<io::Source>& sources,
                 std::vector<std::uint64_t> candidates, const PrintUpTo& print_up_to) {
  std::ranges::sort(candidates, {}, [&](std::uint64_t i) { return sources[i].print.length; });
  for (const std::uint64_t candidate : candidates) {
    const io::Source& source = sources[candidate];
    const auto [print, at_end] = print_up_to(source.print.length);
    // An exact match is better than being the front of a longer source.
    if (input.nothing_new && print != source.print) break;
    if (print == source.print || (print.is_front_of(source.print) && !source.in_progress)) {
      input.source = candidate;
      input.is_shorter_copy = print.length < source.print.length;
      input.nothing_new = at_end && !source.in_progress;
    }
  }
}

void examine_plain(Input& input, const io::File& file, std::uint64_t offset,
                   const std::vector<std::uint64_t>& candidates, bool may_wait,
                   const std::vector<io::Source>& sources) {
  const std::uint64_t length = input.file_bytes - offset;
  input.text_offset = offset;
  input.whole_lines_end = io::end_of_whole_lines(file, offset, length, input.name);
  find_source(input, sources, candidates, [&](std::uint64_t wanted) {
    return std::pair(io::print_of(file, offset, std::min(wanted, length)), wanted >= length);
  });
  input.last_line_waits = may_wait && !input.nothing_new && input.whole_lines_end < length;
  input.print = io::print_of(file, offset, input.last_line_waits ? input.whole_lines_end : length);
  input.nothing_new |= input.print.length == 0;
}

void examine_packed(Input& input, io::TextInput& text, const std::vector<std::uint64_t>& candidates,
                    const std::vector<io::Source>& sources) {
  io::ContentPrinter printer;
  std::string buffer;
  find_source(input, sources, candidates, [&](std::uint64_t wanted) {
    while (printer.length() < wanted && !text.peek(1).empty()) {
      buffer.resize(std::min<std::uint64_t>(1 << 20, wanted - printer.length()));
      buffer.resize(text.read(buffer));
      printer.add(buffer);
    }
    return std::pair(printer.print(), text.peek(1).empty());
  });
}

class Identifier {
 public:
  Identifier(const Identification& how, const std::vector<io::Source>& sources)
      : how_(how), sources_(sources) {
    for (std::uint64_t i = 0; i < sources.size(); ++i) {
      if (!sources[i].in_progress) by_signature_[sources[i].signature] = i;
      by_head_.add(sources[i].print, i);
    }
  }

  Input identify(const Input& listed) const {
    Input input;
    input.name = listed.name;
    input.path = listed.path;
    const io::File file = io::File::open(input.path);
    struct stat status {};
    fstat(file.descriptor(), &status);
    input.file_bytes = status.st_size;
    const std::string host = how_.formats.host_of(input.path);
    input.signature = signature_of(file, status);
    if (!host.empty()) input.signature = stable_hash(host, input.signature);
    if (const auto known = by_signature_.find(input.signature); known != by_signature_.end()) {
      input.source = known->second;
      input.format = sources_[input.source].format;
      input.nothing_new = input.untouched = true;
      return input;
    }

    io::TextInput text(input.path);
    const std::string head(text.peek(io::ContentPrint::kPageBytes));
    input.head_hash = stable_hash(head);
    input.nothing_new = head.empty();
    if (head.empty()) return input;
    std::vector<std::uint64_t> candidates = by_head_.find(head);
    std::erase_if(candidates, [&](std::uint64_t source) {
      return io::is_of_another_host(sources_[source].format, host);
    });
    if (const auto offset = text.plain_offset()) {
      const bool may_wait = how_.lines_may_wait && input.name == input.path &&
                            std::time(nullptr) - status.st_mtime < kSettledSeconds;
      examine_plain(input, file, *offset, candidates, may_wait, sources_);
    } else {
      examine_packed(input, text, candidates, sources_);
    }
    if (input.nothing_new && input.source == kNoSource) return input;
    input.format = detect(input, text.plain_offset() || candidates.empty() ? &text : nullptr);
    input.is_ranged = text.plain_offset() && !input.format.sequential;
    return input;
  }

 private:
  std::uint64_t signature_of(const io::File& file, const struct stat& status) const {
    const io::ContentPrint front = io::print_of(
        file, 0, std::min<std::uint64_t>(status.st_size, io::ContentPrint::kPageBytes));
    const std::uint64_t modified = combine_hashes(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return combine_hashes(combine_hashes(how_.options_hash, status.st_size),
                          combine_hashes(modified, front.tail));
  }

  // `unread` saves opening the file again.
  io::FileFormat detect(const Input& input, io::TextInput* unread) const {
    try {
      return unread != nullptr ? how_.formats.detect(input.path, *unread)
                               : how_.formats.detect(input.path);
    } catch (const InputError& error) {
      // A damaged archive can give nonsense before it fails its check, which is the real cause.
      io::TextInput(input.path).peek(kDamageCheckBytes);
      std::string message = error.what();
      const std::size_t at = message.find(input.path);
      if (at != std::string::npos) message.replace(at, input.path.size(), input.name);
      throw InputError(message);
    }
  }

  const Identification& how_;
  const std::vector<io::Source>& sources_;
  absl::flat_hash_map<std::uint64_t, std::uint64_t> by_signature_;
  io::PrintIndex by_head_;
};

}  // namespace

std::vector<Input> list_inputs(Context& context, const std::vector<std::string>& logs,
                               const io::StorePaths& paths) {
  std::vector<Input> inputs;
  if (context.comm.is_root()) inputs = list_on_root(logs, paths);
  mpi::broadcast_object(context.comm, inputs);
  return inputs;
}

std::vector<Input> identify(Context& context, const Identification& how,
                            const std::vector<Input>& inputs, const io::Manifest& manifest) {
  mpi::Communicator& comm = context.comm;
  const Identifier identifier(how, manifest.sources);
  const mpi::Share share = dist::share_of(comm, inputs.size());
  std::vector<Input> mine;
  for (std::uint64_t i = share.begin; i < share.end; ++i) {
    mine.push_back(identifier.identify(inputs[i]));
  }
  std::vector<Input> all = dist::concatenate(comm, std::move(mine));
  std::vector<io::FileFormat*> formats;
  for (Input& input : all) formats.push_back(&input.format);
  how.formats.align_years(formats);
  return all;
}

}  // namespace rasmine::stages
