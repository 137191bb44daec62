#include "stages/follow/follow.hpp"

#include <fmt/core.h>

#include <bit>
#include <csignal>

#include "io/files/access.hpp"
#include "io/files/file.hpp"
#include "io/live/hook_runner.hpp"
#include "io/logs/period_list.hpp"
#include "io/logs/profile.hpp"
#include "io/results/warning_line.hpp"
#include "kernels/base/error.hpp"
#include "stages/follow/follow_metrics.hpp"
#include "stages/follow/hook_gate.hpp"
#include "stages/follow/live_zone.hpp"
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
    std::optional<LiveState> saved = state_file_ ? state_file_->load() : std::nullopt;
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
      const io::FollowedFile::Event event = merger_->step();
      unsaved_ = unsaved_ || event != io::FollowedFile::Event::kIdle;
      // After a crash, the file before it may be gone.
      save_is_due_ = save_is_due_ || event == io::FollowedFile::Event::kNextFile;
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
    if (can_hold_state(path)) {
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
    LiveState state{{}, forecaster_.state(), raised_};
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
  std::optional<StateFile> state_file_;
  std::optional<io::HookRunner> hook_;
  std::optional<HookGate> gate_;
  WarningMark raised_;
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
