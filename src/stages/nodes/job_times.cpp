#include "stages/nodes/job_times.hpp"

#include "kernels/base/hash.hpp"
#include "kernels/nodes/host_list.hpp"
#include "kernels/nodes/slurm_messages.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/sorter.hpp"

namespace rasmine::stages {
namespace {

// A job that the log has not ended after this long is taken to have lost its line.
constexpr Micros kLongestJob = 14 * kDay;

// A job's start on one node, or its end, which names no node.
struct JobMoment {
  std::uint64_t job_hash = 0;
  Micros time = 0;
  std::uint64_t node_hash = 0;
  nodes::JobLine line = nodes::JobLine::kEnd;
};

using ByJob = dist::Sorter<JobMoment, &JobMoment::job_hash, &JobMoment::time, &JobMoment::line>;

class JobAnswerer {
 public:
  JobAnswerer(Context& context, const io::Timeline& timeline, QuestionBoard& running,
              QuestionBoard& starting)
      : context_(context), timeline_(timeline), running_(running), starting_(starting) {}

  void read_accounting(const io::JobStore& jobs) {
    has_latest_jobs_ = jobs.info().last_event + kDay >= timeline_.period().last;
    const mpi::Share share = dist::share_of(context_.comm, jobs.info().jobs);
    jobs.scan_placements(share.begin, share.end, [&](const io::JobPlacement& job) {
      if (job.start == kNever) return;
      // A job with no end ran at least until the accounting was taken.
      const bool runs = job.end == kNever && jobs::is_active_state(job.state);
      const Micros end = runs ? jobs.info().last_event : job.end;
      start_on(job.node_list, {job.start, runs ? kNever : job.end}, [&](const Host& host) {
        if (end != kNever) ran(*host.running, {job.start, end});
        if (runs && has_latest_jobs_) still_runs(*host.running, job.start);
      });
    });
  }

  void read_log() {
    std::vector<nodes::JobLine> lines;
    std::ranges::transform(timeline_.types(), std::back_inserter(lines), nodes::job_line_of);
    if (std::ranges::count(lines, nodes::JobLine::kStart) == 0) return;
    ByJob moments(context_);
    const mpi::Share share = dist::share_of(context_.comm, timeline_.blocks().size());
    for (std::uint64_t index = share.begin; index < share.end; ++index) {
      read_block(timeline_.read_block(index, io::BlockText::kAll), lines, moments);
    }
    const bool tells_running =
        !has_latest_jobs_ && std::ranges::count(lines, nodes::JobLine::kEnd) > 0;
    moments.for_each_group([&](std::span<const JobMoment> of_job) {
      Micros ended = kNever;
      Micros told_to_end = kNever;
      for (auto moment = of_job.rbegin(); moment != of_job.rend(); ++moment) {
        if (moment->line != nodes::JobLine::kStart) {
          (moment->line == nodes::JobLine::kEnd ? ended : told_to_end) = moment->time;
        } else if (const Micros end = ended != kNever ? ended : told_to_end; end != kNever) {
          ran(*running_.find(moment->node_hash), {moment->time, end});
        } else if (tells_running && moment->time + kLongestJob > timeline_.period().last) {
          still_runs(*running_.find(moment->node_hash), moment->time);
        }
      }
    });
  }

 private:
  struct Host {
    std::uint64_t node_hash = 0;
    QuestionBoard::OfNode* running = nullptr;
    QuestionBoard::OfNode* starting = nullptr;
    // Nothing is asked of it in this time, so most jobs need no search among its questions.
    Period gap{kNever, kLongAgo};

    void find_gap(Micros time) {
      gap = {kLongAgo, kNever};
      for (const QuestionBoard::OfNode* asked : {running, starting}) {
        if (asked == nullptr) continue;
        const Period its = asked->gap_at(time);
        gap = {std::max(gap.first, its.first), std::min(gap.last, its.last)};
      }
    }
  };
  static constexpr std::size_t kMostKnownHosts = 1 << 18;

  static void ran(QuestionBoard::OfNode& node, Period time) {
    node.answer(time, [&](const NodeQuestion& /*asked*/) { return time.last; });
  }

  static void still_runs(QuestionBoard::OfNode& node, Micros start) {
    node.answer({start, kNever}, [](const NodeQuestion& asked) {
      return asked.is_open ? nodes::kStillRunning : kLongAgo;
    });
  }

  // Calls visit(host) for the nodes whose running jobs are asked for.
  void start_on(std::string_view node_list, Period time, const auto& visit) {
    const Micros start = time.first;
    if (hosts_.size() >= kMostKnownHosts) hosts_.clear();
    nodes::expand_host_list(node_list, [&](std::string_view name) {
      auto known = hosts_.find(absl::string_view(name.data(), name.size()));
      if (known == hosts_.end()) {
        const std::uint64_t hash = stable_hash(timeline_.hierarchy().node_of(name));
        known = hosts_.emplace(name, Host{hash, running_.find(hash), starting_.find(hash)}).first;
      }
      Host& host = known->second;
      if (start < host.gap.first || start > host.gap.last) host.find_gap(start);
      if (host.gap.first <= start && std::max(start, time.last) <= host.gap.last) return;
      if (host.starting != nullptr) {
        host.starting->answer({start, start},
                              [&](const NodeQuestion& /*asked*/) { return -start; });
      }
      if (host.running != nullptr) visit(host);
    });
  }

  void read_block(const Block& block, std::span<const nodes::JobLine> lines, ByJob& moments) {
    const bool needs_ends = !running_.periods().empty();
    // A line with a host list is a piece for each host.
    std::vector<Micros> last_read(block.messages.size(), kLongAgo);
    for (const Piece& piece : block.pieces) {
      if (lines[piece.type] == nodes::JobLine::kOther || !piece.starts_run()) continue;
      if (std::exchange(last_read[piece.message], piece.first) == piece.first) continue;
      const std::uint64_t job = stable_hash(block.jobs[piece.job]);
      if (lines[piece.type] != nodes::JobLine::kStart) {
        if (needs_ends) moments.add({job, piece.first, 0, lines[piece.type]});
        continue;
      }
      start_on(nodes::nodes_of_job_start(block.messages[piece.message]), {piece.first, kNever},
               [&](const Host& host) {
                 moments.add({job, piece.first, host.node_hash, nodes::JobLine::kStart});
               });
    }
  }

  Context& context_;
  const io::Timeline& timeline_;
  QuestionBoard& running_;
  QuestionBoard& starting_;
  absl::flat_hash_map<std::string, Host> hosts_;
  // Whether the accounting was taken about when the log ends.
  bool has_latest_jobs_ = false;
};

}  // namespace

void find_job_times(Context& context, const io::Timeline& timeline, const io::JobStore* accounting,
                    QuestionBoard& running, QuestionBoard& starting) {
  if (running.periods().empty() && starting.periods().empty()) return;
  JobAnswerer answerer(context, timeline, running, starting);
  if (accounting != nullptr) answerer.read_accounting(*accounting);
  answerer.read_log();
}

}  // namespace rasmine::stages
