#include "stages/follow/log_merger.hpp"

#include <poll.h>

#include <algorithm>

namespace rasmine::stages {
namespace {

constexpr Micros kShortestRound = 10'000;
// For each log and folder, which makes 5,000 looks a second at most.
constexpr Micros kRoundPerName = 200;
// The lines of one instant may come in several writes.
constexpr Micros kInstantGrace = 15'000;
// The logs share these, since the last read of each is held until the others have come as far.
constexpr std::size_t kReadBytesInAll = 16 << 20;
constexpr std::size_t kWaitingLinesInAll = 200'000;

}  // namespace

std::string lasting_name(const std::string& log) {
  if (io::FollowedFile::is_pipe(log)) return "-";
  const std::filesystem::path path = std::filesystem::absolute(log).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

LogMerger::LogMerger(const std::vector<std::string>& logs, const FollowOptions& options,
                     io::LiveState* saved, Forecaster& forecaster, const io::Notify& notify,
                     const std::function<void(Micros)>& turn_back)
    : options_(options),
      shared_{forecaster, io::FollowedFiles(notify), [this, turn_back](Micros time) {
                // One host's clock does not take back what the others have shown.
                watermark_ = std::max(time, newest());
                turn_back(watermark_);
              }} {
  std::map<std::string, io::SourceState> known;
  if (saved != nullptr) {
    shared_.known_files = std::move(saved->known_files);
    for (io::SourceState& source : saved->sources) known.emplace(source.path, std::move(source));
  }
  io::LogTree& tree = shared_.files.tree;
  std::vector<std::string> folders;
  std::vector<LiveSource*> fresh;
  for (const std::string& log : logs) {
    const std::string name = lasting_name(log);
    if (name != "-" && std::filesystem::is_directory(name)) {
      tree.add_folder(name);
      folders.push_back(name.ends_with('/') ? name : name + '/');
    } else if (name == "-" || tree.add_log(name)) {
      auto state = known.extract(name);
      if (!state) io::FollowedFile::require_followable(log);
      LiveSource& source = add(name == "-" ? log : name,
                               state ? std::move(state.mapped()) : io::SourceState{name}, false);
      if (!state) fresh.push_back(&source);
    }
  }
  for (LiveSource* source : fresh) options.from_end ? source->seek_end() : source->seek_start();
  for (const std::string& folder : folders) {
    for (auto state = known.lower_bound(folder);
         state != known.end() && state->first.starts_with(folder); ++state) {
      // An earlier release took ras.1.log for a log of its own.
      if (known.contains(io::log_by_extension(state->first))) continue;
      if (tree.add_log(state->first)) add(state->first, std::move(state->second), true);
    }
  }
  add_new_logs(options.from_end && saved == nullptr);
}

LiveSource& LogMerger::add(const std::string& path, io::SourceState state, bool is_found) {
  const Id id = next_id_++;
  Log& log = logs_.try_emplace(id, path, std::move(state), is_found, shared_).first->second;
  log.time = log.source.clock().time();
  if (log.source.file().is_pipe()) pipes_.push_back(id);
  reindex(id, log);
  const std::size_t share = kReadBytesInAll / logs_.size();
  shared_.buffer.resize(std::clamp<std::size_t>(share, 1 << 10, 64 << 10));
  shared_.forecaster.make_room_for(logs_.size());
  return log.source;
}

void LogMerger::add_new_logs(bool from_end) {
  for (const std::string& path : shared_.files.tree.find_new_logs()) {
    // It takes over the machine's time, so that a wrong clock in its first line is seen as such.
    io::SourceState state{path};
    state.clock = StreamClock(shared_.forecaster.released(), {}, io::present_time());
    LiveSource& source = add(path, std::move(state), true);
    if (from_end) source.seek_end();
  }
}

// Files named by their date would otherwise pile up.
void LogMerger::drop_gone_logs() {
  for (auto entry = logs_.begin(); entry != logs_.end();) {
    Log& log = entry->second;
    const bool is_gone = log.source.is_found() && !log.is_ready && log.source.file().is_gone();
    if (!std::exchange(log.was_gone, is_gone) || !is_gone) {
      ++entry;
      continue;
    }
    shared_.files.tree.remove_log(log.source.path());
    waiting_.erase({log.due, entry->first});
    entry = logs_.erase(entry);
  }
}

void LogMerger::use_formats(io::LogFormats& formats) {
  shared_.formats = &formats;
  for (auto& [id, log] : logs_) log.source.forget_format();
}

// Call it after anything that may have moved the log's clock.
void LogMerger::reindex(Id id, Log& log) {
  const StreamClock& clock = log.source.clock();
  ready_.erase({log.front, id});
  waiting_.erase({log.due, id});
  log.due = clock.earliest_waiting();
  if (std::exchange(log.time, clock.time()) != clock.time())
    log.lead = log.time - io::present_time();
  // A quiet host's lines all leap. Among many logs, there is no room to read on until they are
  // borne out.
  const Micros leap = clock.earliest_ahead();
  const bool is_there =
      clock.lines_ahead() >= kWaitingLinesInAll / logs_.size() + 5 && leap <= io::present_time();
  log.front = is_there ? leap : clock.time();
  if (log.is_ready) ready_.emplace(log.front, id);
  if (log.due != kNever) waiting_.emplace(log.due, id);
}

Micros LogMerger::newest() const {
  Micros of_all = kLongAgo;
  Micros of_sound = kLongAgo;
  std::int64_t votes_for_our_clock = 0;
  for (const auto& [id, log] : logs_) {
    const bool is_fast = log.lead > kSecond;
    of_all = std::max(of_all, log.source.clock().time());
    if (!is_fast) of_sound = std::max(of_sound, log.source.clock().time());
    if (log.lead > -kMinute) votes_for_our_clock += is_fast ? -1 : 1;
  }
  // One host with a fast clock would make every other's lines late.
  return votes_for_our_clock > 0 ? of_sound : of_all;
}

io::ReadEvent LogMerger::step() {
  if (io::steady_time() >= next_round_) look_around();
  if (ready_.empty()) {
    wait();
    return io::ReadEvent::kIdle;
  }
  const Id id = ready_.begin()->second;
  Log& log = logs_.at(id);
  const io::ReadEvent event = log.source.read();
  if (event != io::ReadEvent::kIdle) last_read_at_ = io::steady_time();
  if (event == io::ReadEvent::kEnd) ++ended_;
  log.is_ready = event != io::ReadEvent::kIdle && event != io::ReadEvent::kEnd;
  reindex(id, log);
  if (ready_.empty()) caught_up_at_ = io::steady_time();
  release();
  return event;
}

void LogMerger::look_around() {
  const Micros now = io::steady_time();
  for (auto& [id, log] : logs_) {
    if (!ready_.empty()) break;
    if (!log.source.clock().is_in_doubt()) continue;
    log.source.pause(now, options_.max_delay);
    reindex(id, log);
  }
  watermark_ = newest();
  for (auto& [id, log] : logs_) {
    if (log.is_ready || log.source.has_ended() || !log.source.file().has_news()) continue;
    log.is_ready = true;
    reindex(id, log);
  }
  add_new_logs(false);
  if (now > swept_at_ + kHour) {
    swept_at_ = now;
    drop_gone_logs();
    shared_.known_files.keep_latest(8 * logs_.size() + 64);
  }
  const auto names = static_cast<Micros>(logs_.size() + shared_.files.tree.folders());
  next_round_ = now + std::max(kShortestRound, options_.poll.value_or(names * kRoundPerName));
  if (!ready_.empty()) return;
  caught_up_at_ = now;
  // While the logs are silent, their time is taken to pass as ours does.
  const Micros silence = std::max<Micros>(now - last_read_at_ - kInstantGrace, 0);
  catch_up(watermark_ + silence - options_.max_delay);
  shared_.forecaster.release(watermark_ + silence - options_.max_delay);
}

void LogMerger::catch_up(Micros time) {
  std::vector<Id> due;
  for (auto entry = waiting_.begin(); entry != waiting_.end() && entry->first <= time; ++entry)
    due.push_back(entry->second);
  for (const Id id : due) {
    Log& log = logs_.at(id);
    log.source.catch_up(time);
    reindex(id, log);
  }
}

void LogMerger::release() {
  const Micros front = ready_.empty() ? watermark_ : ready_.begin()->first;
  catch_up(front);
  const bool is_any_idle = ready_.size() < logs_.size() || shared_.files.tree.folders() > 0;
  shared_.forecaster.release((is_any_idle ? std::min(front, watermark_) : front) -
                             options_.max_delay);
}

void LogMerger::wait() {
  std::vector<pollfd> requests;
  for (const Id id : pipes_) {
    LiveSource& source = logs_.at(id).source;
    requests.push_back(
        {source.has_ended() ? -1 : source.file().descriptor_to_wait_on(), POLLIN, 0});
  }
  poll(requests.data(), requests.size(), kShortestRound / 1000);
  for (std::size_t i = 0; i < pipes_.size(); ++i) {
    if (requests[i].revents == 0) continue;
    Log& log = logs_.at(pipes_[i]);
    log.is_ready = true;
    reindex(pipes_[i], log);
  }
}

void LogMerger::finish() {
  for (auto& [id, log] : logs_) log.source.pause(io::steady_time(), 0);
  shared_.forecaster.release(kNever);
}

void LogMerger::check_rejected(double most) const {
  for (const auto& [id, log] : logs_) log.source.check_rejected(most);
}

void LogMerger::save(io::LiveState& state) const {
  for (const auto& [id, log] : logs_) state.sources.push_back(log.source.state());
  state.known_files = shared_.known_files;
}

}  // namespace rasmine::stages
