#include "stages/predict/always_open.hpp"

#include "kernels/predict/scoring/scores.hpp"
#include "mpi/dataflow.hpp"

namespace rasmine::stages {
namespace {

struct RunStart {
  predict::PlaceId place = predict::kMachine;
  Micros time = 0;
};

struct OpenWarning {
  RunStart raised;
  std::size_t variant = 0;
};

// Of --memory, for the run starts that a rank sends at once.
constexpr std::uint64_t kRoundDivisor = 16;

class AlwaysPlayer {
 public:
  // `starts` has the start of each rank's share, or kNever.
  AlwaysPlayer(const predict::TrainingFacts& facts, const predict::CrossValidation& plan,
               const std::vector<Micros>& starts)
      : open_by_rank(starts.size()), facts_(facts) {
    const std::vector<Micros> windows = facts.windows();
    for (std::size_t variant = 0; variant < plan.variants.size(); ++variant) {
      if (plan.variants[variant].kind != predict::PredictorKind::kAlways) continue;
      variants_.emplace_back(variant, predict::Horizon{facts.settings.horizon.lead,
                                                       windows[plan.variants[variant].window]});
    }
    for (std::size_t rank = 0; rank < starts.size(); ++rank)
      ranks_by_start_.emplace(starts[rank], rank);
  }

  void play(RunStart run) {
    std::vector<Micros>& closed =
        closed_.try_emplace(run.place, variants_.size(), kLongAgo).first->second;
    if (run.time < std::ranges::min(closed)) return;
    const Micros failure =
        facts_.failures.next_time(run.place, run.time + facts_.settings.horizon.lead);
    const auto later = ranks_by_start_.upper_bound(run.time);
    for (std::size_t i = 0; i < variants_.size(); ++i) {
      const auto& [variant, horizon] = variants_[i];
      const Micros end = run.time + horizon.reach();
      if (run.time < closed[i] || overlaps(facts_.maintenance, {run.time, end})) continue;
      closed[i] = predict::outcome_of(run.time, failure, horizon, facts_.settings.target).closed;
      for (auto to = later;
           to != ranks_by_start_.end() && to->first < end && to->first <= closed[i]; ++to)
        open_by_rank[to->second].push_back({run, variant});
    }
  }

  std::vector<std::vector<OpenWarning>> open_by_rank;

 private:
  const predict::TrainingFacts& facts_;
  std::vector<std::pair<std::size_t, predict::Horizon>> variants_;
  std::multimap<Micros, std::size_t> ranks_by_start_;
  // By place, and as variants_: from when the next may be raised.
  absl::flat_hash_map<predict::PlaceId, std::vector<Micros>> closed_;
};

}  // namespace

void set_open_always_warnings(SlicedLog& log, const predict::CrossValidation& plan,
                              const LogShare& share, predict::OpenWarnings& open) {
  mpi::Communicator& comm = log.context().comm;
  AlwaysPlayer player(
      log.facts(), plan,
      comm.all_gather_value(share.slices.empty() ? kNever : share.slices[0].period.first));
  PieceReader& reader = log.reader();
  const std::uint64_t at_once = log.context().memory_bytes / kRoundDivisor * comm.size();
  const std::uint64_t rounds = reader.pieces() * sizeof(RunStart) / at_once + 1;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    dist::Shuffle<RunStart> by_place(comm);
    reader.walk_share(round * comm.size() + comm.rank(), rounds * comm.size(),
                      [&](const Piece& piece, LocatedBlock& block) {
                        if (!piece.starts_run() || piece.first < plan.tested.first) return;
                        const predict::PlaceId place = block.places(piece).place;
                        if (place != predict::kMachine) by_place.add(place, {place, piece.first});
                      });
    for (const RunStart run : std::move(by_place).finish()) player.play(run);
  }

  for (auto& [place, raised] : open.raised) {
    for (std::size_t variant = 0; variant < raised.size(); ++variant) {
      if (plan.variants[variant].kind == predict::PredictorKind::kAlways)
        raised[variant] = kLongAgo;
    }
  }
  for (const auto& [run, variant] :
       dist::flattened(comm.exchange(std::move(player.open_by_rank)))) {
    if (!share.watches(run.place)) continue;
    open.raised.try_emplace(run.place, plan.variants.size(), kLongAgo).first->second[variant] =
        run.time;
  }
  open.drop_idle_places();
}

}  // namespace rasmine::stages
