#include "stages/follow/live_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "io/logs/file_details.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "kernels/runs/type_key.hpp"

namespace rasmine::stages {
namespace {

constexpr std::size_t kMostLocations = 1 << 17;
// Past this many lines, a format that cannot be told is an error and not a title.
constexpr std::ptrdiff_t kLinesToDetect = 40;
constexpr std::size_t kShortHeadBytes = 256;

bool reads_alike(const io::FileFormat& one, const io::FileFormat& other) {
  const io::FileDetails a = io::file_details_from_json(one.details);
  const io::FileDetails b = io::file_details_from_json(other.details);
  return one.profile == other.profile && a.column_of_field.empty() && a.titles == b.titles &&
         a.date_order == b.date_order && a.carriage_returns == b.carriage_returns;
}

}  // namespace

LiveSource::LiveSource(const std::string& path, io::SourceState state, bool is_found,
                       SourceContext& shared)
    : name_(path == "-" ? "standard input" : path),
      shared_(shared),
      file_(path, std::move(state.position), shared.files),
      state_(std::move(state)),
      is_found_(is_found) {
  if (file_.is_pipe()) {
    state_.pending.clear();
    seen_until_ = clock().time();
  }
  outlet_.pass = std::bind_front(&LiveSource::pass, this);
  outlet_.doubt = [this](const Record& record) {
    if (record.time < clock().time() || clock().time() == kLongAgo) {
      return tell(shared_.counts.too_late, "left out a line from the far past", record.message);
    }
    tell(shared_.counts.too_early, "set aside a line from the future; is that node's clock right?",
         record.message);
  };
  outlet_.turn_back = [this](Micros time) {
    shared_.files.notify(fmt::format("{}: a wrong clock had been believed; going back to {}", name_,
                                     format_time(time)));
    seen_until_ = kLongAgo;
    shared_.turn_back(time);
  };
  outlet_.present = io::present_time;
}

void LiveSource::seek_start() {
  file_.seek_start();
  shared_.known_files.add(file_.position().first_bytes);
}

void LiveSource::seek_end() {
  state_.head = file_.seek_end();
  shared_.known_files.add(file_.position().first_bytes);
}

void LiveSource::forget_format() {
  if (stream_) state_.pending = stream_->pending();
  stream_.reset();
  class_of_location_.clear();
}

io::SourceState LiveSource::state() const {
  io::SourceState state = state_;
  state.position = file_.position();
  if (stream_) state.pending = stream_->pending();
  return state;
}

io::ReadEvent LiveSource::read() {
  using enum io::ReadEvent;
  const auto [event, bytes] = file_.read(shared_.buffer);
  has_ended_ = event == kEnd;
  try {
    if (event != kIdle) parse({shared_.buffer.data(), bytes}, event != kData);
  } catch (const InputError& error) {
    if (!is_found_) throw;
    tell(shared_.counts.no_logs, "passing over what it holds", error.what());
    stream_.reset();
    state_.head = state_.pending = {};
    if (event == kData) file_.seek_end();
  }
  if (event == kNextFile) is_repeating_ = !shared_.known_files.add(file_.position().first_bytes);
  if (has_ended_) state_.clock.finish(outlet_);
  return event;
}

void LiveSource::pause(Micros now, Micros patience) {
  if (!state_.clock.is_in_doubt()) return;
  if (!in_doubt_since_) in_doubt_since_ = now;
  if (now - *in_doubt_since_ < patience && !state_.clock.has_moved_on()) return;
  state_.clock.judge(outlet_);
  in_doubt_since_.reset();
}

io::FileFormat LiveSource::detect(std::string_view head) {
  const Micros reached = state_.clock.sure_time(io::present_time());
  return shared_.formats->detect_stream(
      name_, head, reached == kLongAgo ? std::nullopt : std::optional(reached));
}

// The state holds a head for each of thousands of files, and the last few lines mostly do.
bool LiveSource::shorten_head(const io::FileFormat& format) {
  const std::string& head = state_.head;
  if (head.size() <= 2 * kShortHeadBytes) return false;
  const std::size_t begin = head.rfind('\n', head.size() - kShortHeadBytes) + 1;
  try {
    if (!reads_alike(format, detect(std::string_view(head).substr(begin)))) return false;
  } catch (const InputError&) {
    return false;
  }
  state_.head = head.substr(begin);
  state_.head.shrink_to_fit();
  return true;
}

// Returns false while there is too little to tell the format from.
bool LiveSource::open_stream(bool at_end) {
  const std::string& pending = state_.pending;
  const bool is_known = !state_.head.empty();
  const std::string head =
      is_known ? state_.head : pending.substr(0, at_end ? pending.size() : pending.rfind('\n') + 1);
  const bool may_wait = !at_end && !is_known && pending.size() <= io::kLongestLineBytes;
  io::FileFormat format;
  try {
    format = detect(head);
  } catch (const InputError& error) {
    if (!may_wait || std::ranges::count(head, '\n') >= kLinesToDetect) throw;
    if (!std::exchange(has_failed_detection_, true) &&
        std::has_single_bit(++shared_.counts.undetected)) {
      shared_.files.notify(fmt::format("{}. Waiting for more lines", error.what()));
    }
    return false;
  }
  if (format.profile.empty() && is_known) {
    state_.head.clear();
    return open_stream(at_end);
  }
  if (format.profile.empty()) {
    state_.pending.erase(0, head.size());
    if (pending.size() <= io::kLongestLineBytes) return false;
    throw InputError(name_ + ": its first line is longer than the limit of 1 MiB");
  }
  state_.head = head;
  // What is read next comes after a known head, so its last lines tell the year best.
  if (shorten_head(format) && is_known) format = detect(state_.head);
  for (const std::string& notice : io::reading_notices(format)) {
    if (shared_.assumptions_told.insert(notice).second)
      shared_.files.notify(fmt::format("{}: {}", name_, notice));
  }
  stream_.emplace(name_, shared_.formats->open(format), io::LongLines::kReject);
  return true;
}

void LiveSource::parse(std::string_view bytes, bool at_end) {
  std::string gathered;
  if (!stream_) {
    state_.pending.append(bytes);
    if (state_.pending.empty() || !open_stream(at_end)) return;
    bytes = gathered = std::exchange(state_.pending, {});
  }
  const auto on_records = [this](std::span<const Record> records) {
    records_ += records.size();
    shared_.counts.records += records.size();
    for (const Record& record : records) take(record);
  };
  const auto on_rejected = [this](const io::RejectedLine& line) {
    ++rejected_;
    tell(shared_.counts.rejected, line.reason, line.text);
  };
  stream_->feed(bytes, at_end, {on_records, on_rejected});
}

void LiveSource::take(const Record& record) {
  if (record.time < seen_until_ && !clock().has_skipped(record.time, io::present_time())) return;
  is_repeating_ = is_repeating_ && record.time < shared_.forecaster.released();
  if (is_repeating_) {
    return tell(shared_.counts.repeated, "passed over an old line of a file that was read before",
                record.message);
  }
  if (!state_.clock.is_in_doubt()) in_doubt_since_.reset();
  const EventType* type =
      stream_->parser().classifier().classify(record, class_of(record.location));
  state_.clock.take(
      record, type == nullptr ? "" : type_key(*type) + static_cast<char>(type->signal), outlet_);
}

// `kind` is the type's key and then its signal, or empty for a record that the profile ignores.
void LiveSource::pass(const Record& record, std::string_view kind) {
  if (kind.empty()) return;
  const Forecaster::Arrival arrival = shared_.forecaster.add(
      record, kind.substr(0, kind.size() - 1), static_cast<Signal>(kind.back()));
  if (arrival == Forecaster::Arrival::kLate) {
    tell(shared_.counts.late, "a line came later than --max-delay, and counts from now",
         record.message);
  } else if (arrival == Forecaster::Arrival::kTooLate) {
    tell(shared_.counts.too_late, "left out a line that came over an hour late", record.message);
  }
}

std::uint32_t LiveSource::class_of(std::string_view location) {
  const auto known = class_of_location_.find(absl::string_view(location.data(), location.size()));
  if (known != class_of_location_.end()) return known->second;
  if (class_of_location_.size() >= kMostLocations) class_of_location_.clear();
  return class_of_location_[std::string(location)] =
             stream_->parser().classifier().location_class(location);
}

// Only at each power of two, so that a flood cannot fill the operator's own log.
void LiveSource::tell(std::uint64_t& count, std::string_view what, std::string_view text) {
  if (!std::has_single_bit(++count)) return;
  shared_.files.notify(fmt::format("{}: {} ({} so far): {}", name_, what, format_count(count),
                                   abbreviated(text, 160)));
}

void LiveSource::check_rejected(double most) const {
  if (static_cast<double>(rejected_) <= most * static_cast<double>(rejected_ + records_)) return;
  throw InputError(
      fmt::format("{}: {} of {} lines could not be parsed, more than --max-rejected allows. Is the "
                  "--profile right?",
                  name_, format_count(rejected_), format_count(rejected_ + records_)));
}

}  // namespace rasmine::stages
