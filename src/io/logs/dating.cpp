#include "io/logs/dating.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/files/file.hpp"
#include "io/logs/profile_parser.hpp"
#include "io/text/text_input.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

// The start of a file is read whole. The rest is sampled at the end of each stride.
constexpr std::uint64_t kDenseBytes = 4 << 20;
constexpr std::uint64_t kStrideBytes = 1 << 20;
constexpr std::uint64_t kSampleBytes = 8 << 10;
constexpr std::uint64_t kMostSamples = 2048;
// Allows for a zone east of UTC and for a wrong clock.
constexpr Micros kClockSlack = 2 * kDay;
constexpr int kLeapYear = 2000;

// Follows the dates of a file, to tell its years and its order of day and month.
class DateSampler {
 public:
  DateSampler(std::shared_ptr<const Profile> profile, const FileDetails& details)
      : profile_(std::move(profile)),
        carriage_returns_(details.carriage_returns),
        parser_(make_parser(profile_, details, nullptr,
                            [this](const TimeStamp& stamp, std::string_view text,
                                   std::uint64_t offset) { note(stamp, text, offset); })) {}
  DateSampler(const DateSampler&) = delete;

  // Whole lines, in the order of their offsets.
  void look_at(std::string_view text, std::uint64_t offset) {
    parser_->parse({text, offset}, {[](std::span<const Record>) {}, [](const RejectedLine&) {}});
  }

  // Samples the file from `offset` to its end, if there is anything to settle.
  void look_through(const std::string& path, std::uint64_t offset) {
    if (yearless_.empty() && !order_is_open()) return;
    TextInput input(path);
    const File file = File::open(path);
    std::string block(offset, '\0');
    input.read(block);
    for (bool at_end = false; !at_end && (!yearless_.empty() || order_is_open());) {
      const bool is_dense = offset < kDenseBytes;
      if (!is_dense && input.plain_offset()) {
        const std::uint64_t size = file.size() - *input.plain_offset();
        const std::uint64_t end =
            std::min(size, offset + std::max(kStrideBytes, size / kMostSamples));
        offset = std::max(offset, end - kSampleBytes);
        block.resize(kSampleBytes);
        block.resize(file.read_at(*input.plain_offset() + offset, block));
        at_end = end == size;
      } else {
        block.resize(kStrideBytes);
        block.resize(input.read(block));
        at_end = block.size() < kStrideBytes;
      }
      const std::size_t unseen =
          is_dense ? 0 : block.size() - std::min<std::size_t>(block.size(), kSampleBytes);
      look_within(std::string_view(block).substr(unseen), offset + unseen);
      offset += block.size();
    }
  }

  void conclude(std::optional<int> first_year, Micros written, FileDetails& details) const {
    if (order_is_open()) {
      throw InputError(
          fmt::format("in '{}', either the day or the month could be first; say which with "
                      "--date-order dmy or --date-order mdy",
                      either_order_));
    }
    if (profile_->date_order == DateOrder::kUnknown && month_first_.empty() &&
        !day_first_.empty() &&
        Pattern(R"(^\W*\d\d[-/]\d\d[-/][0-3]\d(?:\D|$))").found_in(day_first_)) {
      throw InputError(
          fmt::format("in '{}', either the day or the year could be first; give --date-order dmy, "
                      "or a --time-format such as '%y-%m-%d %H:%M:%S'",
                      day_first_));
    }
    if (day_first_.empty() != month_first_.empty()) {
      details.date_order = day_first_.empty() ? DateOrder::kMonthFirst : DateOrder::kDayFirst;
    }
    details.years = mark_years(yearless_, first_year, written + kClockSlack);
    details.yearless_days = believable_days(details.years, yearless_);
    if (details.yearless_days != Period{} && !first_year) {
      details.notices.push_back(fmt::format(
          "the time stamps have no year; going by when the log was last written, it starts in {} "
          "(--year changes that)",
          year_of(details.yearless_days.first)));
    }
    // For a log that changes to stamps without a year further on.
    if (yearless_.empty() && first_whole_date_ && profile_->layout == LayoutKind::kSyslog) {
      details.years = {{0, *first_whole_date_ - kGreatestDisorder}};
    }
  }

 private:
  void note(const TimeStamp& stamp, std::string_view text, std::uint64_t offset) {
    if (stamp.date == TimeStamp::Date::kNoYear) {
      const bool repeats = !yearless_.empty() && yearless_.back().month == stamp.month &&
                           yearless_.back().day == stamp.day;
      if (repeats) {
        Burst& lines = yearless_.back().lines;
        lines = {std::min(lines.first, stamp.time), std::max(lines.last, stamp.time),
                 lines.count + 1};
      } else if (midnight_of(kLeapYear, stamp.month, stamp.day)) {
        yearless_.push_back({offset, stamp.month, stamp.day, {stamp.time, stamp.time, 1}});
      }
    } else if (stamp.is_ambiguous()) {
      if (either_order_.empty()) either_order_ = text;
    } else if (const DateOrder order = stamp.evident_order(); order != DateOrder::kUnknown) {
      if (std::max(stamp.month, stamp.day) > 31) return;
      std::string& example = order == DateOrder::kDayFirst ? day_first_ : month_first_;
      if (example.empty()) example = text;
    } else if (stamp.date == TimeStamp::Date::kComplete && !first_whole_date_) {
      first_whole_date_ = midnight_of(stamp.year, stamp.month, stamp.day);
    }
  }

  void look_within(std::string_view text, std::uint64_t offset) {
    const char newline = carriage_returns_ ? '\r' : '\n';
    const std::size_t begin = text.find(newline) + 1;
    if (begin != 0) look_at(text.substr(begin), offset + begin);
  }

  bool order_is_open() const {
    return profile_->date_order == DateOrder::kUnknown && !either_order_.empty() &&
           day_first_.empty() == month_first_.empty();
  }

  std::shared_ptr<const Profile> profile_;
  bool carriage_returns_;
  std::unique_ptr<LogParser> parser_;
  std::vector<YearlessStamp> yearless_;
  std::optional<Micros> first_whole_date_;
  // An example of each kind of date, or empty.
  std::string either_order_;
  std::string day_first_;
  std::string month_first_;
};

constexpr std::uint64_t kSearchBlockBytes = 1 << 20;
constexpr std::uint64_t kProbeBytes = 8 << 10;
// Only a file in no order has more changes of pass, or steps back in time so often.
constexpr std::size_t kMostChanges = 20'000;
constexpr int kMostStepsBackInVain = 16;

class SecondPassFinder {
 public:
  SecondPassFinder(const std::shared_ptr<const Profile>& profile, const FileDetails& details)
      : details_(details),
        date_order_(date_order_of(*profile, details)),
        zone_(profile->timezone),
        hour_(zone_),
        parser_(make_parser(profile, details, nullptr,
                            [this](const TimeStamp& stamp, std::string_view /*text*/,
                                   std::uint64_t offset) { note(stamp, offset); })) {}

  std::vector<std::uint64_t> take() { return std::move(changes_); }

  // Follows the lines, and returns their local times.
  std::vector<Micros> read(std::string_view lines, std::uint64_t offset, bool follows = true) {
    follows_ = follows;
    parser_->parse({lines, offset}, {[](std::span<const Record>) {}, [](const RejectedLine&) {}});
    return std::exchange(times_, {});
  }

  bool meets_a_repeat(Micros first, Micros last) const {
    const std::optional<Period> repeat = zone_.next_repeat(first - RepeatedHour::kMargin);
    return repeat && repeat->first - RepeatedHour::kMargin <= last;
  }

  // `reached` is the local time at `offset`.
  void search(const std::string& path, std::uint64_t offset, Micros reached) {
    TextInput input(path);
    const File file = File::open(path);
    const std::optional<std::uint64_t> plain = input.plain_offset();
    // From the start of a line up to `offset`. A plain file is read only where it is needed.
    std::string text(offset, '\0');
    input.read(text);
    text.clear();
    int steps_back = 0;
    for (bool at_end = false; !at_end && steps_back < kMostStepsBackInVain;) {
      std::uint64_t end = offset + kSearchBlockBytes;
      if (plain) {
        end = std::min(end, file.size() - *plain);
        text.resize(std::min(end - offset, kProbeBytes));
        text.resize(file.read_at(*plain + end - text.size(), text));
      } else {
        const std::size_t kept = text.size();
        text.resize(kSearchBlockBytes);
        text.resize(kept + input.read(std::span(text).subspan(kept)));
        end = offset + text.size();
      }
      at_end = end < offset + kSearchBlockBytes;
      const std::size_t unfinished = at_end ? 0 : text.size() - (text.rfind(newline()) + 1);
      // A probe within one long line tells nothing, and the line is passed over.
      const std::uint64_t lines_end = unfinished < text.size() ? end - unfinished : end;
      const std::string_view lines(text.data(), text.size() - (end - lines_end));
      const Micros before = std::exchange(reached, probe(lines, lines_end).value_or(reached));
      steps_back = std::max(steps_back + (reached < before - kDay ? 3 : -1), 0);
      // A step back may be the start of another host's log, which hides what lies between.
      if (reached < before - kDay ||
          meets_a_repeat(std::min(before, reached), std::max(before, reached))) {
        if (plain) {
          text.resize(end - offset);
          text.resize(file.read_at(*plain + offset, text));
        }
        read(std::string_view(text).substr(0, lines_end - offset), offset);
      }
      if (!plain) text.erase(0, lines_end - offset);
      offset = lines_end;
    }
  }

 private:
  char newline() const { return details_.carriage_returns ? '\r' : '\n'; }

  // The local time of the last of the lines that end at `end`.
  std::optional<Micros> probe(std::string_view lines, std::uint64_t end) {
    lines.remove_prefix(lines.size() - std::min<std::size_t>(lines.size(), kProbeBytes));
    lines.remove_prefix(lines.find(newline()) + 1);
    const std::vector<Micros> times = read(lines, end - lines.size(), false);
    return times.empty() ? std::nullopt : std::optional(times.back());
  }

  void note(const TimeStamp& stamp, std::uint64_t offset) {
    if (stamp.date == TimeStamp::Date::kEpoch || stamp.utc_offset) return;
    const bool has_year = stamp.date != TimeStamp::Date::kNoYear;
    if (!has_year && details_.years.empty()) return;
    const std::optional<Micros> midnight =
        has_year ? stamp.midnight(date_order_)
                 : midnight_by_marks(details_.years, {offset, stamp.month, stamp.day});
    if (!midnight) return;
    times_.push_back(*midnight + stamp.time);
    if (!follows_) return;
    const RepeatedHour::Pass pass = hour_.pass_of_next(times_.back());
    const bool was_second = changes_.size() % 2 == 1;
    if (pass == (was_second ? RepeatedHour::Pass::kFirst : RepeatedHour::Pass::kSecond) &&
        changes_.size() < kMostChanges) {
      changes_.push_back(offset);
    }
  }

  const FileDetails& details_;
  DateOrder date_order_;
  TimeZone zone_;
  RepeatedHour hour_;
  std::unique_ptr<LogParser> parser_;
  bool follows_ = true;
  std::vector<Micros> times_;
  std::vector<std::uint64_t> changes_;
};

}  // namespace

void find_dates(const std::shared_ptr<const Profile>& profile, std::string_view head,
                const std::string& path, std::optional<int> first_year, Micros written,
                FileDetails& details) {
  DateSampler sampler(profile, details);
  sampler.look_at(head, 0);
  if (!path.empty()) sampler.look_through(path, head.size() - 1);
  sampler.conclude(first_year, written, details);
}

std::vector<std::uint64_t> find_second_passes(const std::shared_ptr<const Profile>& profile,
                                              const FileDetails& details, std::string_view head,
                                              const std::string& path, Micros written) {
  if (TimeZone(profile->timezone).is_utc()) return {};
  SecondPassFinder finder(profile, details);
  const std::vector<Micros> times = finder.read(head, 0);
  if (path.empty() || times.empty()) return finder.take();
  const Micros last = details.yearless_days == Period{} ? written : details.yearless_days.last;
  const Micros first = std::ranges::min(times);
  if (last + kDay < first || finder.meets_a_repeat(first, last + 2 * kDay)) {
    finder.search(path, head.size(), times.back());
  }
  return finder.take();
}

}  // namespace rasmine::io
