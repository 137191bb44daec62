#include "stages/predict/predict.hpp"

#include <fmt/core.h>

#include <boost/serialization/array.hpp>
#include <optional>

#include "io/files/temporary_folder.hpp"
#include "io/model/ras_model.hpp"
#include "io/results/warning_line.hpp"
#include "io/store/manifest_file.hpp"
#include "kernels/base/error.hpp"
#include "mpi/serialize.hpp"
#include "stages/ingest/ingest.hpp"
#include "stages/predict/replay.hpp"

namespace rasmine::stages {
namespace {

// For a piece, its location and, now and then, the line of a warning.
constexpr std::uint64_t kBytesPerPredictedPiece = 128;
// Handing the state on costs about as much as judging this many pieces.
constexpr std::uint64_t kShortestStretch = 50'000;

// Gives the warnings of one predictor that reads the whole log. What it remembers has no horizon,
// so its state is handed from rank to rank in a quick, muted pass. Then all judge their stretches.
class PredictionRelay {
 public:
  PredictionRelay(Context& context, predict::Model model, const io::Timeline& timeline)
      : comm_(context.comm),
        batch_bytes_(context.batch_bytes()),
        reader_(context, timeline, {model.hierarchy, model.settings.scope}),
        model_(std::move(model)),
        excluded_(timeline.excluded()) {
    const std::size_t known = model_.vocabulary.size();
    restart();
    for (const EventType& type : timeline.types()) ids_.push_back(predictor_->type_id(type));
    model_.vocabulary = predictor_->model().vocabulary;
    if (!ids_.empty() && std::ranges::min(ids_) >= known) {
      constexpr std::string_view kDoubt = "the model knows none of the event types in this log";
      // A short log may just be quiet.
      if (timeline.manifest().line_counts().records >= 1000) {
        throw InputError(
            fmt::format("{}; use a model that was trained on this machine's logs", kDoubt));
      }
      context.notice(fmt::format("{}: is it of another machine?", kDoubt));
    }
    const std::uint64_t pieces = reader_.pieces();
    const std::uint64_t longest = context.batch_rows(kBytesPerPredictedPiece);
    runners_ = static_cast<int>(
        std::clamp<std::uint64_t>(pieces / std::min(kShortestStretch, longest), 1, comm_.size()));
    stretches_ = (pieces / runners_ / longest + 1) * runners_;
  }

  void run(const LineWriter& write) {
    for (std::uint64_t first = 0; first < stretches_; first += runners_) {
      stretch_ = first + comm_.rank();
      reader_.forget_before(fed_until_);
      if (runners_ == 1) {
        judge();
      } else {
        judge_together(follow_in_turn());
      }
      comm_.gather_in_turns(std::exchange(lines_, {}), batch_bytes_, write);
    }
  }

  std::uint64_t pieces_walked() const { return reader_.pieces_walked(); }

 private:
  void restart() {
    predictor_.emplace(model_, excluded_, [this](const predict::Warning& warning) {
      lines_.append(io::to_json_line(warning)).push_back('\n');
    });
  }

  bool has_stretch() const { return comm_.rank() < runners_; }

  void walk(const auto& visit) {
    if (has_stretch()) reader_.walk_share(stretch_, stretches_, visit);
  }

  void feed() {
    walk([&](Piece piece, LocatedBlock& block) {
      piece.type = ids_[piece.type];
      if (!piece.starts_run() && !model_.vocabulary.traits(piece.type).fatal) return;
      predictor_->feed(piece, {block.location(piece), block.places(piece)});
      fed_until_ = piece.first;
    });
  }

  void judge() {
    feed();
    if (has_stretch() && stretch_ + 1 == stretches_) predictor_->flush();
    predictor_->warner().expire(fed_until_);
  }

  // Collective. The last runner's goes to the root, which has the next stretch.
  std::string hand_on(std::string bytes) {
    std::vector<std::string> messages(comm_.size());
    if (has_stretch()) messages[(comm_.rank() + 1) % runners_] = std::move(bytes);
    return comm_.exchange(std::move(messages))[(comm_.rank() + runners_ - 1) % runners_];
  }

  // Returns the predictor's state at the start of this rank's stretch.
  std::string follow_in_turn() {
    // All that can be done before this rank's turn is done while the others do the same.
    walk([](const Piece& piece, LocatedBlock& block) { block.places(piece); });
    restart();
    if (stretch_ == 0) next_state_ = mpi::to_archive(*predictor_);
    std::string start;
    for (int turn = 0; turn < runners_; ++turn) {
      std::string end;
      if (turn == comm_.rank()) {
        start = std::exchange(next_state_, {});
        mpi::read_archive(start, *predictor_);
        predictor_->mute();
        feed();
        end = mpi::to_archive(*predictor_);
      }
      next_state_ += hand_on(std::move(end));
    }
    return start;
  }

  // Each rank but the root guesses that no warning is open at its start.
  void judge_together(const std::string& start) {
    const auto judge_from = [&](std::size_t /*part*/, predict::OpenWarnings& open) {
      lines_.clear();
      restart();
      mpi::read_archive(start, *predictor_);
      predictor_->warner().open() = open;
      judge();
      open = predictor_->warner().open();
    };
    std::vector at_cuts(2, comm_.is_root() ? next_open_ : predict::OpenWarnings());
    if (has_stretch()) judge_from(0, at_cuts[1]);
    const std::uint64_t next = comm_.rank() + 1;
    LogShare share;
    if (std::cmp_less(next, runners_)) share.next_group = {next, next + 1};
    settle_open_warnings(comm_, share, at_cuts, judge_from);
    next_open_ = mpi::from_bytes<predict::OpenWarnings>(hand_on(mpi::to_bytes(at_cuts[1])));
  }

  mpi::Communicator& comm_;
  std::uint64_t batch_bytes_;
  PieceReader reader_;
  predict::Model model_;
  predict::Periods excluded_;
  std::optional<predict::Predictor> predictor_;
  // The model's id for each of the store's types.
  std::vector<std::uint32_t> ids_;
  // The first ranks, which have one stretch each in every round.
  int runners_ = 1;
  std::uint64_t stretches_ = 0;
  std::uint64_t stretch_ = 0;
  Micros fed_until_ = kLongAgo;
  std::string next_state_;
  predict::OpenWarnings next_open_;
  std::string lines_;
};

void predict_through(Context& context, const PredictOptions& options,
                     const std::filesystem::path& store, const LineWriter& write) {
  predict::Model model = read_model_to_apply(options);
  ingest(context, {.logs = options.logs,
                   .store = store,
                   .reading = read_options_for(model, options),
                   .thresholds = model.thresholds,
                   .exclude_file = options.exclude_file,
                   .max_rejected = options.max_rejected,
                   .is_temporary = true});
  if (io::read_store_manifest(context.comm, store).blocks.empty()) return;
  StageTimer timer(context, "predict");
  const io::Timeline timeline(context.comm, store);
  PredictionRelay relay(context, std::move(model), timeline);
  relay.run(write);
  timer.add_work(relay.pieces_walked());
}

}  // namespace

predict::Model read_model_to_apply(const PredictOptions& options) {
  predict::Model model = io::read_ras_model(options.model);
  const std::string trained = model.settings.scoped() ? model.settings.scope : "machine";
  if (options.scope.empty() || options.scope == trained) return model;
  if (model.settings.scoped()) {
    throw InputError(fmt::format("{} was trained with --scope {}, and warns at no other level",
                                 options.model, trained));
  }
  model.hierarchy.level(options.scope);
  if (model.fitted.main().rules.rules().empty()) {
    throw InputError(fmt::format("{} has no rules to apply to each {}; train one with --scope {}",
                                 options.model, options.scope, options.scope));
  }
  // The other predictors have learnt the pace of a whole machine, which is not that of a place.
  model.settings.scope = options.scope;
  model.predictor = predict::PredictorKind::kRules;
  return model;
}

io::ReadOptions read_options_for(const predict::Model& model, const PredictOptions& options) {
  io::ReadOptions reading = io::read_options_from_json(model.read_options_json);
  const auto replace = [&](auto member) {
    if (!(options.reading.*member).empty()) reading.*member = options.reading.*member;
  };
  replace(&io::ReadOptions::profile);
  replace(&io::ReadOptions::fatal_patterns);
  replace(&io::ReadOptions::fatal_severities);
  replace(&io::ReadOptions::columns);
  replace(&io::ReadOptions::timezone);
  replace(&io::ReadOptions::time_format);
  replace(&io::ReadOptions::date_order);
  replace(&io::ReadOptions::language);
  replace(&io::ReadOptions::host_from_path);
  reading.year = options.reading.year;
  return reading;
}

void predict_logs(Context& context, const PredictOptions& options, const LineWriter& write) {
  mpi::Communicator& comm = context.comm;
  std::optional<io::TemporaryFolder> own_folder;
  std::string folder = comm.is_root() ? own_folder.emplace().path().string() : "";
  comm.broadcast(folder);
  const std::filesystem::path store = std::filesystem::path(folder) / "store";
  if (!comm.any(!std::filesystem::exists(folder))) {
    predict_through(context, options, store, write);
  } else if (comm.is_root()) {
    context.notice("one rank does all the work, since TMPDIR is no folder that all ranks share");
    mpi::Communicator alone;
    Context on_root(alone, context.memory_bytes);
    on_root.shows_progress = context.shows_progress;
    predict_through(on_root, options, store, write);
  }
  // The folder must outlast every rank's reading.
  comm.vote();
}

}  // namespace rasmine::stages
