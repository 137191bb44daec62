#include "io/live/hook_runner.hpp"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <cstring>
#include <thread>

#include "io/files/child_process.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

constexpr std::size_t kMostWaiting = 10'000;

bool is_program(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error) && access(path.c_str(), X_OK) == 0;
}

// wordexp would expand variables and patterns as well, as a shell does.
std::vector<std::string> split_command(const std::string& command) {
  if (is_program(command) && command.find('/') != std::string::npos) return {command};
  static const RE2 kWord(R"(\s*((?:[^\s"']|"[^"]*"|'[^']*')+)\s*)", RE2::Latin1);
  static const RE2 kQuoted(R"re("([^"]*)"|'([^']*)')re", RE2::Latin1);
  std::vector<std::string> words;
  re2::StringPiece rest(command);
  for (std::string word; RE2::Consume(&rest, kWord, &word); words.push_back(word))
    RE2::GlobalReplace(&word, kQuoted, R"(\1\2)");
  if (!rest.empty() || words.empty())
    throw InputError("--on-warning needs a program, with every quote closed");
  return words;
}

// posix_spawnp searches the PATH too, but only once there is a warning to send.
bool can_run(const std::string& name) {
  if (name.find('/') != std::string::npos) return is_program(name);
  const char* path = std::getenv("PATH");
  const std::vector<std::string> folders =
      absl::StrSplit(path != nullptr ? path : "/bin:/usr/bin", ':');
  return std::ranges::any_of(
      folders, [&](const std::string& folder) { return is_program(folder + "/" + name); });
}

}  // namespace

HookRunner::HookRunner(const std::string& command, Micros timeout, Notify notify)
    : words_(split_command(command)), timeout_(timeout), notify_(std::move(notify)) {
  if (!can_run(words_[0]))
    throw InputError(fmt::format("--on-warning: '{}' is no program that can be run", words_[0]));
}

HookRunner::~HookRunner() {
  if (child_ != 0) kill(-child_, SIGKILL);
}

void HookRunner::submit(std::string text, Micros expiry) {
  if (waiting_.size() == kMostWaiting) {
    waiting_.pop_front();
    fail(fmt::format("{} is {} warnings behind, so it misses the oldest", words_[0], kMostWaiting));
  }
  waiting_.emplace_back(std::move(text), expiry);
  tend();
}

void HookRunner::pass_over(const std::string& which) {
  if (!std::has_single_bit(++expired_)) return;
  notify_(fmt::format("not running {} for a warning {} ({} so far)", words_[0], which, expired_));
}

void HookRunner::tend() {
  if (child_ != 0) collect();
  for (; child_ == 0 && !waiting_.empty(); waiting_.pop_front()) {
    const auto& [text, expiry] = waiting_.front();
    if (present_time() < expiry) {
      start(text);
    } else {
      pass_over(fmt::format("that expired at {}", format_time(expiry)));
    }
  }
}

void HookRunner::fail(const std::string& message) {
  ++failures_;
  notify_(message);
}

// The input is a file in memory, since a write to a pipe could block or raise SIGPIPE.
void HookRunner::start(const std::string& text) {
  try {
    File input = File::in_memory();
    input.write_at(0, text);
    const ChildSetup setup{
        .input = input.descriptor(), .output = STDERR_FILENO, .leads_group = true};
    if (const int error = start_child(words_, setup, child_))
      throw std::runtime_error(std::strerror(error));
  } catch (const std::runtime_error& error) {
    child_ = 0;
    fail(fmt::format("cannot run {}: {}", words_[0], error.what()));
  }
  deadline_ = steady_time() + timeout_;
  killed_ = false;
}

void HookRunner::collect() {
  int status = 0;
  if (waitpid(child_, &status, WNOHANG) == 0) {
    if (killed_ || steady_time() < deadline_) return;
    kill(-child_, SIGKILL);
    killed_ = true;
    ++overdue_runs_;
    return fail(fmt::format("{} took longer than {}, and was killed", words_[0],
                            format_duration(timeout_)));
  }
  child_ = 0;
  if (status == 0 || killed_) return;
  fail(fmt::format("{} {}", words_[0], describe_ending(status)));
}

void HookRunner::finish(Micros patience) {
  const Micros end = steady_time() + patience;
  const std::uint64_t overdue_before = overdue_runs_;
  while ((child_ != 0 || !waiting_.empty()) && overdue_runs_ == overdue_before &&
         steady_time() < end) {
    tend();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (const std::size_t left = waiting_.size() + (child_ != 0 ? 1 : 0)) {
    notify_(fmt::format("stopping with {} warnings that {} has not handled", left, words_[0]));
  }
}

}  // namespace rasmine::io
