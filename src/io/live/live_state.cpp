#include "io/live/live_state.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/serialization/deque.hpp>
#include <boost/serialization/map.hpp>

#include "io/model/model_file.hpp"
#include "io/model/ras_model.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/hash.hpp"
#include "mpi/serialize.hpp"

namespace rasmine {

template <class Archive>
void serialize(Archive& archive, KeyedTime& chain, unsigned /*version*/) {
  archive& chain.key.low& chain.key.high& chain.time;
}

template <class Archive>
void serialize(Archive& archive, Burst& burst, unsigned /*version*/) {
  archive& burst.first& burst.last& burst.count;
}

}  // namespace rasmine

namespace rasmine::io {

namespace {

constexpr std::string_view kStateKind = "follow";
// The hundreds are the format of the model that the state holds.
constexpr std::uint32_t kStateVersion = 100 * kRasModelVersion + 3;

struct SavedSource {
  std::string path;
  FilePosition position;
  std::string head, pending;
  Micros newest = kLongAgo;
  RASMINE_FIELDS(path, position, head, pending, newest)
};

// Layout 1 ends before the clocks, and layout 2 before the reservations.
struct SavedState {
  LiveState& state;
  std::uint32_t layout;
  std::vector<SavedSource> sources{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    ForecastState& forecast = state.forecast;
    archive& sources& state.raised.time& state.raised.number& forecast.predictor;
    archive& forecast.chains.runs& forecast.chains.events& forecast.held& forecast.released;
    state.sources.resize(sources.size());
    if (layout < 2) return;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      StreamClock& clock = state.sources[i].clock;
      FilePosition& position = sources[i].position;
      archive& clock& position.first_bytes& position.modified;
    }
    archive& forecast.duplicates& state.known_files;
    if (layout > 2) archive& forecast.maintenance;
  }
};

// A state of layout 1 may have believed a line from the future. Its runs still show the time
// before.
StreamClock clock_from_runs(const SavedSource& source, const LiveState& state) {
  std::vector<Micros> recent{state.raised.time};
  for (const KeyedTime& run : state.forecast.chains.runs) {
    recent.push_back(run.time - Thresholds{}.temporal_gap);
  }
  return {source.newest, std::move(recent), present_time()};
}

LiveState decode_state(const ModelFile& file) {
  LiveState state;
  SavedState saved{state, file.version % 100};
  if (saved.layout < 1 || saved.layout > kStateVersion % 100) throw InputError("another version");
  mpi::read_archive(file.payload, saved);
  state.forecast.model_version = file.version / 100;
  for (std::size_t i = 0; i < saved.sources.size(); ++i) {
    const SavedSource& source = saved.sources[i];
    state.sources[i] = {source.path, source.position, source.head, source.pending,
                        saved.layout < 2 ? clock_from_runs(source, state) : state.sources[i].clock};
    if (saved.layout < 2) state.sources[i].position.modified = kNever;
  }
  return state;
}

}  // namespace

bool KnownFiles::add(std::string_view first_bytes) {
  const std::string_view line = first_bytes.substr(0, first_bytes.find('\n'));
  return line.empty() || turn_of_hash_.insert_or_assign(stable_hash(line), turns_++).second;
}

void KnownFiles::keep_latest(std::size_t count) {
  std::erase_if(turn_of_hash_, [&](const auto& entry) { return entry.second + count < turns_; });
}

bool can_hold_state(const std::string& path) {
  return access(std::filesystem::absolute(path).parent_path().c_str(), W_OK) == 0;
}

StateFile::StateFile(std::string path)
    : path_(std::move(path)), sent_file_(File::update(path_ + ".sent")) {
  // The first release noted only the warning.
  if (const std::uint64_t size = sent_file_.size();
      size != 0 && size != sizeof(WarningMark) && size != sizeof(Note)) {
    throw InputError(path_ + ".sent exists and is no state; move it away, or give another --state");
  }
  // Releases have used either kind of lock, and on a local disk neither kind sees the other.
  if (!sent_file_.try_lock() ||
      (flock(sent_file_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)) {
    throw InputError(
        fmt::format("another rasmine is following with the state {}; stop it, or give "
                    "this one its own --state or --no-state",
                    path_));
  }
  // It will hold lines of logs that may not exist yet, so a new one is for its owner only.
  if (!std::filesystem::exists(path_)) File::update(path_);
}

std::optional<LiveState> StateFile::load() {
  if (!std::filesystem::exists(path_) || std::filesystem::is_empty(path_)) {
    note_sent({});
    return std::nullopt;
  }
  LiveState state;
  try {
    state = decode_state(read_model_file(path_, kStateKind, kStateVersion));
  } catch (const std::exception&) {
    throw InputError(fmt::format(
        "{} is no state that this rasmine can resume from: it is damaged, or "
        "of another version or kind. Remove it to start afresh, or give another --state",
        path_));
  }
  Note note;
  sent_file_.read_at(0, {reinterpret_cast<char*>(&note), sizeof note});
  if (note.before != Output{} && note.before == output()) --note.warning.number;
  note_sent({std::max(state.raised, note.warning), {}});
  return state;
}

void StateFile::save(LiveState state) {
  SavedState saved{state, kStateVersion % 100};
  for (const auto& [path, position, head, pending, clock] : state.sources) {
    saved.sources.push_back({path, position, head, pending, clock.time()});
  }
  write_model_file(path_, {std::string(kStateKind), kStateVersion, 0, mpi::to_archive(saved)});
}

void StateFile::turn_back(Micros time) {
  if (sent_.time >= time) note_sent({{time - 1, 0}, {}});
}

bool StateFile::claim(const WarningMark& warning) {
  if (warning <= sent_) return false;
  note_sent({warning, output()});
  return true;
}

void StateFile::confirm() {
  note_sent({sent_, {}});
}

StateFile::Output StateFile::output() {
  struct stat status {};
  if (fstat(STDOUT_FILENO, &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return {status.st_ino, static_cast<std::uint64_t>(status.st_size)};
}

void StateFile::note_sent(const Note& note) {
  sent_ = note.warning;
  sent_file_.write_at(0, {reinterpret_cast<const char*>(&note), sizeof note});
}

}  // namespace rasmine::io
