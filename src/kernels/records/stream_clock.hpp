#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/believable_period.hpp"
#include "kernels/base/fields.hpp"
#include "kernels/records/record.hpp"

namespace rasmine {

// A line further than this from the others' time has a wrong clock, or is too old to matter.
inline constexpr Micros kGreatestSkew = kHour;

// The time of a log that is read as it grows. One line from the future, if believed, would make
// every later one late. So lines that leap ahead wait here until what follows bears them out.
class StreamClock {
 public:
  struct Outlet {
    // `type` is as it was given.
    std::function<void(const Record&, std::string_view type)> pass;
    // A line that others have shown to be ahead of its time.
    std::function<void(const Record&)> doubt;
    // The clock goes back to this time, and what was passed after it was wrong.
    std::function<void(Micros)> turn_back;
    std::function<Micros()> present;
  };

  StreamClock() = default;
  // For a log that had come to `time`, of which only some `recent` times are known.
  StreamClock(Micros time, std::vector<Micros> recent, Micros present);

  // Of the latest line believed, or kLongAgo.
  Micros time() const { return time_; }
  // The same, but from before a leap of months that may yet be taken back.
  Micros sure_time(Micros present) const;
  // No line of this time has been taken: the clock leapt over it, perhaps wrongly.
  bool has_skipped(Micros time, Micros present) const;
  // The latest lines have leapt, and nothing has yet spoken for or against them.
  bool is_in_doubt() const { return unjudged_ > 0; }
  // Those lines span more time than a boot takes, so there is no need to wait for others.
  bool has_moved_on() const {
    return ahead_.size() > 10 && ahead_.back().time - ahead_[10].time > kGreatestSkew;
  }

  // Of the latest lines if they have leapt, and of all that wait. Times are kNever for none.
  std::size_t lines_ahead() const { return ahead_.size(); }
  Micros earliest_ahead() const;
  Micros earliest_waiting() const;

  void take(const Record& record, std::string_view type, const Outlet& outlet);
  // Another log, or the passing of time, vouches for the lines up to `time`.
  void catch_up(Micros time, const Outlet& outlet);
  // The log pauses. Believes its last line, unless ingest would take that for an outlier.
  void judge(const Outlet& outlet);
  // The log has ended. Believes all that ingest would.
  void finish(const Outlet& outlet);

  RASMINE_FIELDS(time_, bursts_, ahead_, ahead_bytes_, unjudged_, aside_, aside_bytes_, lines_,
                 leaps_, late_)

 private:
  struct Line {
    Micros time = 0;
    std::string type, location, job, message;
    bool is_doubted = false;

    Record record() const;
    std::size_t bytes() const;
    RASMINE_FIELDS(time, type, location, job, message, is_doubted)
  };

  // A step of the clock that later lines may still show to be wrong.
  struct Leap {
    Micros from = kLongAgo;
    Micros to = kLongAgo;
    std::uint64_t lines_before = 0;
    RASMINE_FIELDS(from, to, lines_before)
  };

  void pass(const Record& record, std::string_view type, const Outlet& outlet);
  void pass_ahead(Period believed, const Outlet& outlet);
  void pass_aside(Micros until, const Outlet& outlet);
  void set_aside(const Outlet& outlet);
  void wait(Line line, const Outlet& outlet);
  // The earliest that is open to doubt and lands after `time`, if it starts before time + slack.
  const Leap* leap_over(Micros time, Micros slack, Micros present) const;
  void take_late(Line line, const Outlet& outlet);
  void pass_late(const Outlet& outlet);
  Period believable(Micros present) const;
  Period borne_out_by(std::size_t lines, Micros present) const;

  Micros time_ = kLongAgo;
  // Of the lines believed, the latest few hundred.
  std::vector<Burst> bursts_;
  // The latest lines, as they came, if all of them leap.
  std::vector<Line> ahead_;
  std::size_t ahead_bytes_ = 0;
  std::size_t unjudged_ = 0;
  // Lines that leapt while the log went on. They count when their time comes.
  std::multimap<Micros, Line> aside_;
  std::size_t aside_bytes_ = 0;
  std::uint64_t lines_ = 0;
  // The latest few, and the latest lines if they go on from before one.
  std::vector<Leap> leaps_;
  std::vector<Line> late_;
};

}  // namespace rasmine
