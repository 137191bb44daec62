#include "stages/predict/replay.hpp"

#include <algorithm>
#include <boost/serialization/array.hpp>

#include "io/results/warning_columns.hpp"
#include "mpi/row_buffer.hpp"

namespace rasmine::stages {
namespace {

using predict::OpenWarnings;
using predict::WarningCounts;

// Collective. Sends `open` to the next rank group, and returns what the one before has sent.
std::optional<OpenWarnings> hand_on(mpi::Communicator& comm, const LogShare& share,
                                    const OpenWarnings& open) {
  std::vector<std::string> messages(comm.size());
  std::fill_n(messages.begin() + static_cast<std::ptrdiff_t>(share.next_group.begin),
              share.next_group.size(), mpi::to_bytes(open));
  std::optional<OpenWarnings> handed;
  for (std::string& message : comm.exchange(std::move(messages))) {
    if (message.empty()) continue;
    if (!handed) handed.emplace();
    for (auto& [place, raised] : mpi::from_bytes<OpenWarnings>(std::move(message)).raised) {
      if (share.watches(place)) handed->raised[place] = std::move(raised);
    }
  }
  return handed;
}

class Replayer {
 public:
  Replayer(SlicedLog& log, const predict::CrossValidation& plan, bool keeps_warnings)
      : log_(log),
        plan_(plan),
        comm_(log.context().comm),
        keeps_warnings_(keeps_warnings),
        warnings_(log.context()) {
    const LogShare share = log.share_for_replay(plan.first_block);
    // A wrong guess seldom matters far into a long share. Doubling keeps both the parts and the
    // slices played in vain few.
    for (std::span<const Slice> rest = share.slices; !rest.empty();) {
      parts_.push_back({rest.first(std::min(std::size_t{1} << parts_.size(), rest.size()))});
      rest = rest.subspan(parts_.back().slices.size());
    }
    play_all(share);
  }

  // Collective, and for the root.
  WarningCounts sum_counts() {
    WarningCounts all(log_.facts(), plan_);
    for (Part& part : parts_) all.append(std::exchange(part.counts, {}));
    return dist::reduce(comm_, std::move(all), &WarningCounts::append);
  }

  // Collective.
  void write_warnings(io::ColumnWriter& writer) {
    warnings_.finish();
    std::vector<mpi::Share> unwritten;
    for (const Part& part : parts_) {
      if (part.warnings.size() > 0) unwritten.push_back(part.warnings);
    }
    auto rows = unwritten.begin();
    // Writing a batch takes as much memory again.
    const std::uint64_t most_bytes = log_.context().batch_bytes() / 2;
    for (std::size_t batch = 0; batch == 0 || comm_.any(rows != unwritten.end()); ++batch) {
      std::string packed;
      while (rows != unwritten.end() && packed.size() < most_bytes) {
        packed += warnings_.at(rows->begin++);
        if (rows->size() == 0) ++rows;
      }
      io::write_warnings(writer, batch, {&packed, 1});
    }
  }

 private:
  using Proposals = dist::RowBuffer<predict::ProposedWarnings>;

  // Some consecutive slices, as they were last played.
  struct Part {
    std::span<const Slice> slices;
    WarningCounts counts{};
    mpi::Share warnings{};
  };

  // The first play guesses that no warning is open, and notes where each variant would warn. Those
  // notes settle the true open warnings without the log, so no part is played more than twice.
  void play_all(const LogShare& share) {
    const bool guesses = share.period().first > plan_.tested.first;
    Proposals proposals(log_.context());
    std::vector<std::uint64_t> first_proposal{0};
    std::vector<OpenWarnings> at_cuts(1);
    LogShare played = share;
    for (Part& part : parts_) {
      at_cuts.push_back(play(played, part, at_cuts.back(), guesses ? &proposals : nullptr));
      first_proposal.push_back(proposals.size());
    }
    proposals.finish();

    const std::size_t wrong =
        settle_open_warnings(comm_, share, at_cuts, [&](std::size_t part, OpenWarnings& open) {
          std::swap(warner_->open(), open);
          for (auto row = first_proposal[part]; row < first_proposal[part + 1]; ++row)
            warner_->consider(proposals.at(row));
          warner_->expire(parts_[part].slices.back().period.last + 1);
          std::swap(warner_->open(), open);
        });
    played = share;
    for (std::size_t part = 0; part < wrong; ++part)
      play(played, parts_[part], at_cuts[part], nullptr);
  }

  // Returns what is open at the part's end.
  OpenWarnings play(LogShare& share, Part& part, OpenWarnings open, Proposals* proposals) {
    part.counts = WarningCounts(log_.facts(), plan_);
    part.warnings.begin = warnings_.size();
    const predict::WarningScorer::Sink keep = [&](const predict::TestedWarning& warning) {
      if (!keeps_warnings_) return;
      std::string packed;
      io::pack_warning(warning, packed);
      warnings_.add(std::move(packed));
    };
    for (const Slice& slice : part.slices) {
      // In the last pass, the blocks that it has left behind make room for the next.
      if (proposals == nullptr)
        log_.reader().forget_before(slice.period.first - 2 * predict::kWarmUp);
      const std::size_t fold = slice.block - plan_.first_block;
      if (std::exchange(fold_, fold) != fold)
        warner_.emplace(plan_.variants, plan_.models_of(fold), log_.facts().maintenance);
      predict::HistoryTracker tracker = log_.tracker(true);
      tracker.need_types(warner_->needed_types());
      predict::WarningScorer scorer(log_.facts(), plan_, fold, tracker, log_.reader().places(),
                                    part.counts, keep);
      const predict::Warner::Sink score = std::bind_front(&predict::WarningScorer::score, &scorer);
      std::swap(warner_->open(), open);
      log_.play(share, slice, tracker, [&](const predict::Snapshot& snapshot) {
        warner_->consider(snapshot, score);
        if (proposals != nullptr) proposals->add(warner_->proposed(snapshot));
      });
      warner_->expire(slice.period.last + 1);
      std::swap(warner_->open(), open);
      progress_.update(&slice + 1 - share.slices.data(), share.slices.size());
    }
    part.warnings.end = warnings_.size();
    return open;
  }

  SlicedLog& log_;
  const predict::CrossValidation& plan_;
  mpi::Communicator& comm_;
  bool keeps_warnings_;
  dist::RowBuffer<std::string> warnings_;
  std::vector<Part> parts_;
  // Of the slice that was played last.
  std::optional<std::size_t> fold_;
  std::optional<predict::Warner> warner_;
  Progress progress_{log_.context(), "Testing"};
};

}  // namespace

std::size_t settle_open_warnings(mpi::Communicator& comm, const LogShare& share,
                                 std::vector<OpenWarnings>& at_cuts,
                                 const AdvanceWarnings& advance) {
  for (std::size_t wrong = 0;;) {
    OpenWarnings open = hand_on(comm, share, at_cuts.back()).value_or(at_cuts[0]);
    if (!comm.any(open != at_cuts[0])) return wrong;
    for (std::size_t part = 0; open != at_cuts[part];) {
      at_cuts[part] = open;
      if (part + 1 == at_cuts.size()) break;
      advance(part, open);
      wrong = std::max(wrong, ++part);
    }
  }
}

WarningCounts replay(SlicedLog& log, const predict::CrossValidation& plan,
                     io::ColumnWriter* writer) {
  Replayer replayer(log, plan, writer != nullptr);
  if (writer != nullptr) replayer.write_warnings(*writer);
  return replayer.sum_counts();
}

}  // namespace rasmine::stages
