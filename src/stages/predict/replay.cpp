#include "stages/predict/replay.hpp"

#include <algorithm>

#include "mpi/dataflow.hpp"
#include "stages/predict/always_open.hpp"

namespace rasmine::stages {
namespace {

using predict::OpenWarnings;
using predict::WarningCounts;

// Playing this much of a slice nearly always finds the warnings that are open at its end.
constexpr Micros kRehearsal = 2 * kDay;
constexpr Micros kScopedRehearsal = 12 * kHour;

// Some consecutive slices, as they were last played.
struct Leg {
  std::span<const Slice> slices;
  WarningCounts counts{};
  std::optional<OpenWarnings> open_at_start{};
  OpenWarnings open_at_end{};
};

// A wrong guess seldom matters beyond the first slice. Doubling keeps both the legs and the slices
// played in vain few.
std::vector<Leg> cut_legs(std::span<const Slice> slices) {
  std::vector<Leg> legs;
  for (std::size_t length = 1; !slices.empty(); length *= 2) {
    legs.push_back({slices.first(std::min(length, slices.size()))});
    slices = slices.subspan(legs.back().slices.size());
  }
  return legs;
}

class Replayer {
 public:
  Replayer(SlicedLog& log, const predict::CrossValidation& plan, WarningSpool* spool)
      : log_(log),
        plan_(plan),
        spool_(spool),
        comm_(log.context().comm),
        share_(log.share_for_replay(plan.first_block)) {}

  // A group needs the warnings that the one before leaves open. Each plays with a guess at them,
  // and again, as far as it makes a difference, whenever the guess turns out wrong.
  std::vector<Leg> play_legs() const {
    std::vector<Leg> legs = cut_legs(share_.slices);
    Progress progress(log_.context(), "Testing");
    if (!legs.empty()) forget_before(share_.slices[0]);
    OpenWarnings open = hand_on(rehearse());
    if (log_.settings().scoped() && comm_.any(share_.next_group.size() > 0))
      set_open_always_warnings(log_, plan_, share_, open);
    do {
      for (Leg& leg : legs) {
        if (leg.open_at_start != open) {
          leg.open_at_start = leg.open_at_end = open;
          leg.counts = WarningCounts(log_.facts(), plan_);
          if (spool_ != nullptr) spool_->begin_leg(&leg - legs.data());
          for (const Slice& slice : leg.slices) {
            forget_before(slice);
            play(slice, leg.open_at_end, leg.counts, spool_);
            progress.update(&slice + 1 - share_.slices.data(), share_.slices.size());
          }
        }
        open = leg.open_at_end;
      }
      open = hand_on(open);
    } while (comm_.any(!legs.empty() && legs[0].open_at_start != open));
    return legs;
  }

 private:
  // This is the last pass, so blocks that it has left behind make room for the next.
  void forget_before(const Slice& slice) const {
    log_.reader().forget_before(slice.period.first - 2 * predict::kWarmUp);
  }

  // Moves `open` from the slice's start to its end.
  void play(const Slice& slice, OpenWarnings& open, WarningCounts& counts,
            WarningSpool* spool) const {
    const std::size_t fold = slice.block - plan_.first_block;
    predict::HistoryTracker tracker = log_.tracker(true);
    predict::Warner warner(plan_.variants, plan_.models_of(fold), log_.facts().maintenance);
    tracker.need_types(warner.needed_types());
    warner.open() = std::move(open);
    predict::WarningScorer scorer(log_.facts(), plan_, fold, tracker, counts,
                                  [&](const predict::TestedWarning& warning) {
                                    if (spool != nullptr) spool->add(warning);
                                  });
    const predict::Warner::Sink score = std::bind_front(&predict::WarningScorer::score, &scorer);
    log_.play(share_, slice.period, tracker,
              [&](const predict::Snapshot& snapshot) { warner.consider(snapshot, score); });
    warner.expire(slice.period.last + 1);
    open = std::move(warner.open());
    if (log_.settings().scoped() && slice.period.last < log_.facts().blocks[slice.block].last)
      close_curve(open);
  }

  // The low end of the precision-recall curve warns at nearly every run of a place, so its warnings
  // would tie each slice to the one before. They end at a cut within a block.
  void close_curve(OpenWarnings& open) const {
    for (auto& [place, raised] : open.raised) {
      for (std::size_t variant = 0; variant < raised.size(); ++variant) {
        if (plan_.variants[variant].min_probability) raised[variant] = kLongAgo;
      }
    }
    open.drop_idle_places();
  }

  OpenWarnings rehearse() const {
    if (share_.slices.empty() || share_.next_group.size() == 0) return {};
    Slice end = share_.slices.back();
    end.period.first =
        std::max(end.period.first,
                 end.period.last - (log_.settings().scoped() ? kScopedRehearsal : kRehearsal));
    OpenWarnings open;
    WarningCounts unused(log_.facts(), plan_);
    play(end, open, unused, nullptr);
    return open;
  }

  // Collective. Sends the next group what is open, and returns what the one before has sent.
  OpenWarnings hand_on(const OpenWarnings& open) const {
    // Each place's id, and then its time for each variant.
    std::vector<Micros> flat;
    for (const auto& [place, raised] : open.raised) {
      flat.push_back(static_cast<Micros>(place));
      flat.insert(flat.end(), raised.begin(), raised.end());
    }
    std::vector<std::vector<Micros>> outgoing(comm_.size());
    for (auto rank = share_.next_group.begin; rank < share_.next_group.end; ++rank)
      outgoing[rank] = flat;
    OpenWarnings handed;
    const std::ptrdiff_t width = 1 + std::ssize(plan_.variants);
    for (const std::vector<Micros>& sent : comm_.exchange(std::move(outgoing))) {
      for (auto row = sent.begin(); row != sent.end(); row += width) {
        if (share_.watches(*row)) handed.raised[*row].assign(row + 1, row + width);
      }
    }
    return handed;
  }

  SlicedLog& log_;
  const predict::CrossValidation& plan_;
  WarningSpool* spool_;
  mpi::Communicator& comm_;
  LogShare share_;
};

}  // namespace

WarningCounts replay(SlicedLog& log, const predict::CrossValidation& plan, WarningSpool* spool) {
  mpi::Communicator& comm = log.context().comm;
  std::vector<Leg> legs = Replayer(log, plan, spool).play_legs();
  WarningCounts all(log.facts(), plan);
  std::vector<std::uint64_t> sums;
  all.for_each_sum([&](std::uint64_t& /*zero*/) { sums.push_back(0); });
  for (Leg& leg : legs)
    leg.counts.for_each_sum([next = sums.begin()](std::uint64_t sum) mutable { *next++ += sum; });
  comm.sum_each(sums);
  all.for_each_sum([next = sums.begin()](std::uint64_t& sum) mutable { sum = *next++; });

  using Headline = WarningCounts::Headline;
  for (std::size_t variant = 0; variant < all.headlines.size(); ++variant) {
    for (const auto list : {&Headline::lead_times, &Headline::times}) {
      std::vector<std::vector<Micros>> by_leg;
      for (Leg& leg : legs) by_leg.push_back(std::move(leg.counts.headlines[variant].*list));
      all.headlines[variant].*list =
          dist::flattened(comm.gather(dist::flattened(std::move(by_leg))));
    }
  }
  return all;
}

}  // namespace rasmine::stages
