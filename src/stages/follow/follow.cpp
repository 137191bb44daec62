#include "stages/follow/follow.hpp"

#include <fmt/core.h>

#include <bit>
#include <csignal>
#include <utility>

#include "io/files/access.hpp"
#include "io/files/file.hpp"
#include "io/live/hook_runner.hpp"
#include "io/logs/first_stamps.hpp"
#include "io/logs/log_format.hpp"
#include "io/logs/period_list.hpp"
#include "io/logs/profile.hpp"
#include "io/results/metrics.hpp"
#include "io/results/warning_line.hpp"
#include "io/text/shown_zone.hpp"
#include "io/text/stamp_survey.hpp"
#include "kernels/base/error.hpp"
#include "stages/follow/log_merger.hpp"

namespace rasmine::stages {
namespace {

constexpr Micros kModelCheckInterval = 200'000;
constexpr Micros kMetricsInterval = 5 * kSecond;
constexpr Micros kSaveInterval = kMinute;
// The state grows with the logs, and so does the time between saves.
constexpr Micros kSavePerLog = 30'000;
constexpr Micros kDueSavePerLog = 2'000;
constexpr Micros kHookPatienceAtEnd = kMinute;
constexpr Micros kHookPatienceAtStop = 2 * kSecond;

// This bounds the time that a fit takes, and is enough to see the clocks change.
constexpr std::ptrdiff_t kOffsetDaysKept = 64;

// The site zone of followed logs: the model's, unless their offsets show another.
class LiveZone {
 public:
  // Looks at the first lines of those logs that are files already.
  LiveZone(const io::ReadOptions& reading, const std::vector<std::string>& logs) {
    std::vector<std::string> files;
    for (const std::string& log : logs) {
      try {
        std::ranges::copy(io::expand_inputs({log}), std::back_inserter(files));
      } catch (const InputError&) {
        // A log that does not exist yet will be waited for.
        continue;
      }
    }
    io::LogFormats formats(reading);
    if (files.size() > 1) stamps_ = io::survey_first_stamps(formats, files);
  }

  // The options with that zone.
  io::ReadOptions apply_to(io::ReadOptions reading) const {
    if (reading.site_zone_is_given || !reading.timezone.empty()) return reading;
    const io::ShownZone shown = io::shown_zone(stamps_, reading.site_zone);
    if (shown.doubt.empty()) reading.site_zone = shown.name;
    return reading;
  }

  // Takes over the stamps that have been read. Returns whether they change the zone of `reading`.
  bool learn(io::LogFormats& formats, const io::ReadOptions& reading) {
    const io::StampSurvey read = std::exchange(formats.stamps(), {});
    stamps_.merge(read);
    std::vector<io::OffsetDay>& days = stamps_.offsets;
    if (std::ssize(days) > kOffsetDaysKept) days.erase(days.begin(), days.end() - kOffsetDaysKept);
    if (read.offsets.empty()) return false;
    const io::TimeZone zone(reading.site_zone);
    const auto fits = [&](const io::OffsetDay& day) {
      return zone.offset_at(day.last) == day.offset;
    };
    return !std::ranges::all_of(read.offsets, fits) &&
           apply_to(reading).site_zone != reading.site_zone;
  }

 private:
  io::StampSurvey stamps_;
};

// A model with no lead raises even its live warnings within their cover.
constexpr Micros kUsualDelay = kMinute;
// A pipe runs dry again and again while its writer is still sending the backlog.
constexpr Micros kBacklogPatience = 2 * kSecond;

// Keeps from the hook the warnings whose failure has come already. While a backlog is read, that
// failure may be further on in the log, so a warning whose cover has begun waits here.
class HookGate {
 public:
  HookGate(io::HookRunner& hook, const Forecaster& forecaster)
      : hook_(hook), forecaster_(forecaster) {}

  void submit(const predict::Warning& warning, std::string line) {
    const Micros present = io::present_time();
    const bool is_fresh = present < warning.cover_start + kUsualDelay;
    if (!is_fresh && present < warning.cover_end) {
      delayed_.push_back(
          {predict::place_id(warning.place), warning.time, warning.cover_end, std::move(line)});
      raised_at_ = io::steady_time();
      backlog_end_.reset();
      return;
    }
    if (is_fresh) release();
    hook_.submit(std::move(line), warning.cover_end);
  }

  // Calls release() once the forecaster has been fed the whole backlog.
  void tend(const LogMerger& logs) {
    if (delayed_.empty() || logs.caught_up_at() <= raised_at_ + kBacklogPatience) return;
    if (!backlog_end_) backlog_end_ = logs.newest();
    if (forecaster_.released() >= *backlog_end_) release();
  }

  void release() {
    for (DelayedWarning& warning : std::exchange(delayed_, {})) {
      if (forecaster_.is_open(warning.place, warning.time)) {
        hook_.submit(std::move(warning.line), warning.cover_end);
      } else {
        hook_.pass_over(fmt::format("of {} that is over already", format_time(warning.time)));
      }
    }
  }

 private:
  struct DelayedWarning {
    predict::PlaceId place = predict::kMachine;
    Micros time = 0;
    Micros cover_end = 0;
    std::string line;
  };

  io::HookRunner& hook_;
  const Forecaster& forecaster_;
  // Raised within one cover's length of the present.
  std::vector<DelayedWarning> delayed_;
  // By the steady clock, when the last of them was raised.
  Micros raised_at_ = kLongAgo;
  // The time of the last line, when the logs were next read to their end.
  std::optional<Micros> backlog_end_;
};

// Counters count from the start of this process. `hook` may be null.
io::Metrics follow_metrics(const LogMerger& logs, std::uint64_t warnings,
                           const io::HookRunner* hook) {
  const SourceContext& shared = logs.shared();
  const LiveCounts& counts = shared.counts;
  const Micros present = io::present_time();
  const Micros now = io::steady_time();
  const Micros newest = logs.newest();
  io::Metrics metrics;
  metrics.gauge("follow_updated_timestamp_seconds", "When these figures were written.",
                in_seconds(present));
  metrics.gauge("follow_last_read_timestamp_seconds",
                "When a line was last read, or else when the follower started.",
                in_seconds(present - (now - logs.last_read_at())));
  metrics.gauge("follow_last_line_timestamp_seconds", "The time that the latest line bears.",
                newest == kLongAgo ? std::nullopt : std::optional(in_seconds(newest)));
  metrics.gauge("follow_lag_seconds", "How long ago every log was last read to its end.",
                in_seconds(now - logs.caught_up_at()));
  metrics.gauge("follow_logs", "Logs that are followed.", logs.size());
  metrics.gauge("follow_open_warnings", "Warnings whose failure has not come, and still may.",
                shared.forecaster.open_warnings(present));
  metrics.counter("follow_warnings_total", "Warnings printed.", warnings);
  metrics.counter("follow_lines_total", "Records read and lines rejected.",
                  counts.records + counts.rejected);
  metrics.counter("follow_rejected_lines_total", "Lines that could not be parsed.",
                  counts.rejected);
  metrics.counter("follow_late_lines_total", "Lines that came later than --max-delay.",
                  counts.late + counts.too_late);
  metrics.counter("follow_gaps_total", "Rotations at which lines may have been lost.",
                  shared.files.gaps);
  if (hook == nullptr) return metrics;
  metrics.counter("follow_hook_failures_total", "Warnings for which --on-warning failed.",
                  hook->failures());
  metrics.counter("follow_expired_warnings_total", "Warnings too old for --on-warning.",
                  hook->expired());
  return metrics;
}

volatile std::sig_atomic_t stop_requested = 0;

void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { stop_requested = 1; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

predict::Periods excluded_periods(const std::string& file, const io::ReadOptions& reading) {
  if (file.empty()) return {};
  const std::string profile = reading.profile.empty() ? "csv" : reading.profile;
  return io::PeriodList(file).in(io::TimeZone(io::load_profile(profile, reading).timezone));
}

class Follower {
 public:
  Follower(const Context& context, const PredictOptions& options, const FollowOptions& live,
           std::uint64_t model_version, const predict::Model& model)
      : options_(options),
        live_(live),
        notify_([&context](const std::string& text) { context.notice(text); }),
        model_version_(model_version),
        reading_(read_options_for(model, options)),
        zone_(reading_, options.logs),
        forecaster_(model, excluded_periods(options.exclude_file, zone_.apply_to(reading_)),
                    [this](const predict::Warning& warning) { send(warning); }) {
    if (!live.on_warning.empty()) {
      gate_.emplace(hook_.emplace(live.on_warning, live.on_warning_timeout, notify_), forecaster_);
    }
    if (!live.metrics_file.empty()) io::Metrics::require_writable(live.metrics_file);
    open_state_file();
    std::optional<io::LiveState> saved = state_file_ ? state_file_->load() : std::nullopt;
    if (saved) {
      notify_(fmt::format("resuming from {}", state_file_->path()));
      raised_ = saved->raised;
      forecaster_.restore(std::move(saved->forecast));
    }
    merger_.emplace(options.logs, live, saved ? &*saved : nullptr, forecaster_, notify_,
                    [this](Micros time) { turn_back(time); });
    use_model(model);
    save();
  }

  void run() {
    stop_on_signals();
    while (stop_requested == 0 && !merger_->has_ended()) {
      const io::ReadEvent event = merger_->step();
      unsaved_ = unsaved_ || event != io::ReadEvent::kIdle;
      // After a crash, the file before it may be gone.
      save_is_due_ = save_is_due_ || event == io::ReadEvent::kNextFile;
      tend();
    }
    const bool has_ended = merger_->has_ended();
    // With a state to hold them, records wait for the late lines that the next start may find.
    if (has_ended || !state_file_) merger_->finish();
    save();
    if (gate_ && has_ended) gate_->release();
    if (hook_) hook_->finish(has_ended ? kHookPatienceAtEnd : kHookPatienceAtStop);
    write_metrics();
    if (has_ended) merger_->check_rejected(options_.max_rejected);
  }

 private:
  void open_state_file() {
    if (!live_.state_file.empty()) state_file_.emplace(live_.state_file);
    if (state_file_ || live_.stateless ||
        std::ranges::all_of(
            options_.logs, [](const std::string& log) { return io::FollowedFile::is_pipe(log); })) {
      return;
    }
    std::uint64_t hash = 0;
    for (const std::string& log : options_.logs) hash += stable_hash(lasting_name(log));
    if (!options_.scope.empty()) hash += stable_hash(options_.scope);
    const std::string path = fmt::format("{}.{:08x}.state", options_.model, hash >> 32);
    if (io::can_hold_state(path)) {
      state_file_.emplace(path);
    } else if (!live_.on_warning.empty()) {
      throw InputError(
          "the model's folder cannot be written, so a restart would run --on-warning again for old "
          "warnings; give --state FILE or --no-state");
    } else {
      notify_(
          "the model's folder cannot be written, so a restart will repeat warnings; give --state "
          "FILE");
    }
  }

  void turn_back(Micros time) {
    if (!forecaster_.turn_back(time)) return;
    raised_ = {};
    if (state_file_) state_file_->turn_back(time);
    save_is_due_ = true;
  }

  void use_model(const predict::Model& model) {
    use_options(read_options_for(model, options_));
    if (!forecaster_.replace_model(model)) {
      notify_(
          "the new model has other settings than the last, so it starts with no recent history");
    }
  }

  void use_options(const io::ReadOptions& given) {
    io::ReadOptions reading = zone_.apply_to(given);
    auto formats = std::make_unique<io::LogFormats>(reading);
    if (reading.site_zone != given.site_zone) {
      notify_(fmt::format("time stamps without a zone are read in {}, going by the others",
                          io::TimeZone(reading.site_zone).label()));
    }
    merger_->use_formats(*formats);
    forecaster_.use_options(reading);
    formats_ = std::move(formats);
    reading_ = std::move(reading);
  }

  void tend() {
    if (zone_.learn(*formats_, reading_)) use_options(reading_);
    if (gate_) gate_->tend(*merger_);
    if (hook_) hook_->tend();
    const Micros now = io::steady_time();
    const auto logs = static_cast<Micros>(merger_->size());
    const Micros interval =
        save_is_due_ ? (logs - 1) * kDueSavePerLog : std::max(kSaveInterval, logs * kSavePerLog);
    if (unsaved_ && now >= saved_at_ + interval) save();
    if (now >= metrics_at_ + kMetricsInterval) write_metrics();
    if (now < model_checked_at_ + kModelCheckInterval) return;
    model_checked_at_ = now;
    const std::uint64_t version = io::signature_of(options_.model);
    if (std::exchange(model_version_, version) == version) return;
    try {
      use_model(read_model_to_apply(options_));
      notify_(fmt::format("now using the new model in {}", options_.model));
    } catch (const InputError& error) {
      notify_(fmt::format("keeping the old model: {}", error.what()));
    }
  }

  void send(const predict::Warning& warning) {
    raised_ = {warning.time, warning.time == raised_.time ? raised_.number + 1 : 0};
    if (state_file_ && !state_file_->claim(raised_)) return;
    const std::string line = io::to_json_line(warning) + '\n';
    if (std::fputs(line.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
      throw std::runtime_error(io::describe_failure("write", "the output"));
    }
    if (state_file_) state_file_->confirm();
    ++warnings_sent_;
    if (gate_) gate_->submit(warning, line);
  }

  void write_metrics() {
    metrics_at_ = io::steady_time();
    if (live_.metrics_file.empty()) return;
    try {
      follow_metrics(*merger_, warnings_sent_, hook_ ? &*hook_ : nullptr).write(live_.metrics_file);
    } catch (const std::exception& error) {
      if (std::has_single_bit(++metrics_failures_)) notify_(error.what());
    }
  }

  void save() {
    const bool is_first = std::exchange(saved_at_, io::steady_time()) == kLongAgo;
    unsaved_ = save_is_due_ = false;
    if (!state_file_) return;
    io::LiveState state{{}, forecaster_.state(), raised_};
    merger_->save(state);
    try {
      state_file_->save(std::move(state));
    } catch (const std::exception& error) {
      // A full disk is when warnings are wanted most, and the last state is still good.
      if (is_first) throw;
      notify_(error.what());
    }
  }

  const PredictOptions& options_;
  const FollowOptions& live_;
  io::Notify notify_;
  std::uint64_t model_version_;
  io::ReadOptions reading_;
  LiveZone zone_;
  Forecaster forecaster_;
  std::unique_ptr<io::LogFormats> formats_;
  std::optional<LogMerger> merger_;
  std::optional<io::StateFile> state_file_;
  std::optional<io::HookRunner> hook_;
  std::optional<HookGate> gate_;
  io::WarningMark raised_;
  std::uint64_t warnings_sent_ = 0;
  std::uint64_t metrics_failures_ = 0;
  bool unsaved_ = false;
  bool save_is_due_ = false;

  // By the steady clock.
  Micros metrics_at_ = kLongAgo;
  Micros saved_at_ = kLongAgo;
  Micros model_checked_at_ = kLongAgo;
};

}  // namespace

void follow_logs(const Context& context, const PredictOptions& options, const FollowOptions& live) {
  io::note_inputs(options.logs);
  io::note_inputs({options.model});
  // Taken first, so that a model replaced while it is read is read again.
  const std::uint64_t model_version = io::signature_of(options.model);
  Follower(context, options, live, model_version, read_model_to_apply(options)).run();
}

}  // namespace rasmine::stages
