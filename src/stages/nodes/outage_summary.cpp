#include "stages/nodes/outage_summary.hpp"

#include <fmt/core.h>

#include <boost/serialization/array.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/set.hpp>

#include "kernels/nodes/node_names.hpp"
#include "mpi/sorter.hpp"
#include "stages/nodes/seen_names.hpp"
#include "stages/nodes/victims.hpp"

namespace rasmine::stages {
namespace {

constexpr std::size_t kUnexplainedShown = 20;

Period common_part(Period first, Period second) {
  return {std::max(first.first, second.first), std::min(first.last, second.last)};
}

// One reason may be classed in several ways, as the record that explains an outage comes first.
struct GroupKey {
  std::string name;
  nodes::DowntimeKind kind = nodes::DowntimeKind::kOutage;
  std::string category{};

  auto operator<=>(const GroupKey&) const = default;
  RASMINE_FIELDS(name, kind, category)
};

// Tells which group of --by an outage is in.
struct OutageGrouping {
  OutageGrouping(const std::string& by, const io::Timeline& timeline)
      : hierarchy(timeline.hierarchy()),
        zone(timeline.zone()),
        by_month(by == "month"),
        by_reason(by == "reason") {
    if (!by.empty() && !by_month && !by_reason && by != "category") level = hierarchy.level(by);
  }

  GroupKey key(Micros start, std::string_view node, std::string_view category) const {
    if (by_month) return {zone.month(start)};
    const std::string_view name = level ? hierarchy.place(*level, node) : category;
    return {std::string(name.empty() ? "(none)" : name)};
  }

  GroupKey key(Micros time, const nodes::Outage& outage) const {
    if (!by_reason) return key(time, outage.node, outage.category);
    return {outage.reason.empty() ? "(none)" : outage.reason_template, outage.kind,
            outage.category};
  }

  const LocationHierarchy& hierarchy;
  io::TimeZone zone;
  bool by_month;
  bool by_reason;
  std::optional<std::size_t> level;
};

struct FailedNode {
  bool began_outage = false;
  Micros down = 0;
  RASMINE_FIELDS(began_outage, down)
};

// An outage with its group, or one of its victims with its cost.
struct OutageCost {
  Micros start = 0;
  std::string node;
  GroupKey group;
  nodes::VictimTally cost{};
  RASMINE_FIELDS(start, node, group, cost)
};

struct Tallies {
  nodes::OutageTally all;
  std::map<GroupKey, nodes::OutageTally> groups;
  std::map<std::string, FailedNode> failed;
  std::map<std::string, nodes::VictimTally> causes;
  std::array<nodes::VictimTally, nodes::kSizeClasses> sizes;
  std::uint64_t still_down = 0;
  std::uint64_t stopped = 0;
  std::uint64_t unexplained_node_fails = 0;
  std::vector<nodes::Victim> unexplained;

  void merge(const Tallies& more) {
    all.merge(more.all);
    for (const auto& [key, tally] : more.groups) groups[key].merge(tally);
    for (const auto& [node, theirs] : more.failed) {
      FailedNode& ours = failed[node];
      ours = {ours.began_outage || theirs.began_outage, ours.down + theirs.down};
    }
    for (const auto& [name, tally] : more.causes) causes[name].merge(tally);
    for (std::size_t size = 0; size < sizes.size(); ++size) sizes[size].merge(more.sizes[size]);
    still_down += more.still_down;
    stopped += more.stopped;
    unexplained_node_fails += more.unexplained_node_fails;
    std::ranges::copy(more.unexplained, std::back_inserter(unexplained));
    unexplained.resize(std::min(unexplained.size(), kUnexplainedShown));
  }
  RASMINE_FIELDS(all, groups, failed, causes, sizes, still_down, stopped, unexplained_node_fails,
                 unexplained)
};

class Summariser {
 public:
  Summariser(Context& context, const io::Timeline& timeline, const OutageQuery& query)
      : context_(context),
        timeline_(timeline),
        query_(query),
        grouping_(query.by, timeline),
        tables_(find_outage_tables(context, timeline, query.since.value_or(kLongAgo))),
        join_(find_victim_tables(context, timeline)),
        observed_(tables_.observation) {
    const Period log = observed_.period;
    asked_ = {std::max(query.since.value_or(kLongAgo), log.first),
              query.until.value_or(-kLongAgo) - 1};
    observed_.period = common_part({asked_.first, asked_.last + 1}, log);
    if (asked_.last >= asked_.first && observed_.period.last >= observed_.period.first) return;
    throw InputError(fmt::format("that period holds none of the log, which runs from {} to {}",
                                 grouping_.zone.format(log.first),
                                 grouping_.zone.format(log.last)));
  }

  OutageSummary summarise() {
    if (tables_.facts.nodes == 0 && query_.gives_notices) {
      throw TooLittleData(
          "outages are not known, since no record names a node. Read the logs again with --force, "
          "and --host-from-path or --column location=NAME");
    }
    StageTimer timer(context_, "availability");
    if (grouping_.level) count_nodes_of_places();
    count_outages();
    if (join_) {
      count_victims(*join_);
      exposure_ = query_.since || query_.until
                      ? measure_exposure(context_, io::JobStore(timeline_.paths().store), observed_)
                      : join_->facts.exposure;
    }
    tallies_ = dist::reduce(context_.comm, std::move(tallies_), &Tallies::merge);
    OutageSummary summary;
    if (!context_.comm.is_root()) return summary;

    tallies_.all.nodes = tables_.facts.nodes;
    static_cast<nodes::OutageFigures&>(summary) = figures_of(tallies_.all, asked_);
    summary.since = {observed_.period.first};
    summary.until = {observed_.period.last};
    summary.timezone = grouping_.zone.name();
    summary.simulated = timeline_.simulated();
    summary.has_inventory = !timeline_.inventory().nodes.empty();
    summary.still_down = tallies_.still_down;
    describe_failed_nodes(summary);
    if (!query_.by.empty()) describe_groups(summary);
    if (join_) summary.jobs = describe_jobs(*join_);
    if (summary.jobs && !summary.knows_victims()) {
      summary.jobs->by_cause.clear();
      summary.jobs->by_size.clear();
    }
    if (query_.gives_notices) give_notices(join_, summary);
    return summary;
  }

 private:
  bool is_asked(Micros time) const { return asked_.contains(time); }

  // Availability is of the inventory's nodes, if there is one.
  bool is_counted(std::string_view node) const {
    const LocationHierarchy& hierarchy = grouping_.hierarchy;
    return timeline_.inventory().nodes.empty() ? hierarchy.is_node(node)
                                               : hierarchy.names()->is_listed(node);
  }

  void count_nodes_of_places() {
    const auto count = [&](std::string_view node) {
      ++tallies_.groups[grouping_.key(0, node, "")].nodes;
    };
    if (!timeline_.inventory().nodes.empty()) {
      std::ranges::for_each(find_listed_nodes(context_, timeline_), count);
      return;
    }
    dist::scan(context_.comm, tables_.seen_nodes, [&](const SeenNode& row) {
      if (is_counted(row.node)) count(row.node);
    });
  }

  void count_in_groups(const nodes::Outage& outage, bool is_counted_node) {
    if (is_asked(outage.start))
      tallies_.groups[grouping_.key(outage.start, outage)].count_start(outage);
    const Period down = common_part({outage.down_from, outage.down_until - 1}, asked_);
    for (Micros time = down.first; time <= down.last;) {
      const Period part =
          grouping_.by_month ? common_part(grouping_.zone.month_around(time), down) : down;
      tallies_.groups[grouping_.key(time, outage)].add_hours(
          outage.kind, observed_.length_within(part.first, part.last + 1), is_counted_node);
      time = part.last + 1;
    }
  }

  void count_outages() {
    const io::OutageTable& outages = tables_.outages;
    dist::scan(context_.comm, outages, outages.rows_before(asked_.last + 1),
               [&](const nodes::Outage& outage) {
                 const Micros down = observed_.length_within(outage.down_from, outage.down_until);
                 const bool begins = is_asked(outage.start);
                 if (!begins && down == 0) return;
                 const bool is_counted_node = is_counted(outage.node);
                 tallies_.all.add_hours(outage.kind, down, is_counted_node);
                 if (begins) tallies_.all.count_start(outage);
                 if (!query_.by.empty()) count_in_groups(outage, is_counted_node);
                 if (!outage.is_failure()) return;
                 tallies_.still_down += outage.awaits_return ? 1 : 0;
                 FailedNode& node = tallies_.failed[outage.node];
                 node = {node.began_outage || begins, node.down + down};
               });
  }

  void count_victims(const VictimTables& join) {
    dist::Sorter<OutageCost, &OutageCost::start, &OutageCost::node> by_outage(context_);
    const auto count = [&](const nodes::Victim& job, const nodes::VictimTally& cost) {
      if (!is_asked(job.outage_start)) return;
      tallies_.all.jobs.merge(cost);
      tallies_.causes[job.category].merge(cost);
      tallies_.sizes[nodes::size_class(job.nodes)].merge(cost);
      if (grouping_.by_reason) {
        by_outage.add({job.outage_start, job.node, {}, cost});
      } else if (!query_.by.empty()) {
        tallies_.groups[grouping_.key(job.outage_start, job.node, job.category)].jobs.merge(cost);
      }
    };
    mpi::Communicator& comm = context_.comm;
    dist::scan(comm, join.victims, [&](auto& job) { count(job, nodes::VictimTally::of(job)); });
    dist::scan(comm, join.by_chance, [&](auto& job) { count(job, {.chance_strikes = 1}); });
    dist::scan(comm, join.stopped, [&](auto& job) { tallies_.stopped += is_asked(job.end); });
    dist::scan(comm, join.unexplained, [&](const nodes::Victim& job) {
      if (!is_asked(job.end) || tallies_.unexplained_node_fails++ >= kUnexplainedShown) return;
      tallies_.unexplained.push_back(job);
    });
    if (!grouping_.by_reason) return;

    // A victim knows its outage by start and node, and only the outage has the reason.
    dist::scan(comm, tables_.outages, [&](const nodes::Outage& outage) {
      if (outage.is_failure()) by_outage.add({outage.start, outage.node, grouping_.key(0, outage)});
    });
    by_outage.for_each_group([&](std::span<const OutageCost> of_start) {
      dist::for_each_group(of_start, &OutageCost::node, [&](std::span<const OutageCost> rows) {
        GroupKey group;
        nodes::VictimTally cost;
        for (const OutageCost& row : rows) {
          if (!row.group.name.empty() || !row.group.category.empty()) group = row.group;
          cost.merge(row.cost);
        }
        if (cost.victims + cost.chance_strikes > 0) tallies_.groups[group].jobs.merge(cost);
      });
    });
  }

  nodes::OutageFigures figures_of(const nodes::OutageTally& tally, Period period) const {
    nodes::OutageFigures figures = tally.figures(
        observed_.length_within(period.first, period.last + 1), tables_.facts.tells_availability);
    if (join_) {
      static_cast<nodes::VictimFigures&>(figures) =
          tally.jobs.figures(join_->facts.tells_victims_of(period, tally.jobs.victims > 0));
    }
    return figures;
  }

  void describe_failed_nodes(OutageSummary& summary) const {
    Micros all = 0;
    for (const auto& [name, node] : tallies_.failed) all += node.down / kSecond;
    for (const auto& [name, node] : tallies_.failed) {
      summary.failed_nodes += node.began_outage && grouping_.hierarchy.is_node(name) ? 1 : 0;
      summary.failed_nodes_outside_inventory +=
          summary.has_inventory && node.began_outage && !is_counted(name) ? 1 : 0;
      if (node.down / kSecond > all / 2 && node.down / kSecond < all) {
        summary.most_downtime = {name, in_seconds(node.down) / 3600};
      }
    }
  }

  void describe_groups(OutageSummary& summary) {
    std::map<std::string, Period> months;
    for (Micros time = observed_.period.first;
         grouping_.by_month && time < observed_.period.last;) {
      const GroupKey month = grouping_.key(time, "", "");
      tallies_.groups[month];
      months[month.name] = common_part(grouping_.zone.month_around(time), asked_);
      time = months[month.name].last + 1;
    }
    auto& groups = summary.groups.emplace();
    for (auto& [key, tally] : tallies_.groups) {
      if (!grouping_.level) tally.nodes = tables_.facts.nodes;
      OutageGroup group{{key.name}};
      if (grouping_.by_reason) group = {{key.name}, key.kind, key.category};
      groups.push_back({group, figures_of(tally, grouping_.by_month ? months[key.name] : asked_)});
    }
    summary.by = query_.by;
    if (grouping_.by_month) return;
    const auto weight = [&](const auto& of) {
      const double apart = grouping_.by_reason ? of.planned_hours + of.excluded_hours : 0;
      return std::pair(of.down_hours + apart, of.outages);
    };
    std::ranges::stable_sort(groups, std::greater<>(), weight);
  }

  JobCosts describe_jobs(const VictimTables& join) const {
    JobCosts costs;
    costs.jobs_joined = join.facts.jobs_joined;
    costs.clock_offset_hours = join.facts.clock_offset_hours;
    costs.stopped_by_planned_downtime = tallies_.stopped;
    for (const auto& [name, tally] : tallies_.causes)
      costs.by_cause.push_back({{name}, tally.figures()});
    std::ranges::stable_sort(costs.by_cause, std::greater<>(),
                             [](const auto& cause) { return **cause.node_hours_lost; });
    for (std::size_t size = 0; size < nodes::kSizeClasses; ++size) {
      const nodes::VictimTally& tally = tallies_.sizes[size];
      if (exposure_.jobs[size] == 0 && tally.victims == 0) continue;
      SizeFigures figures{tally.figures(), exposure_.jobs[size],
                          static_cast<double>(exposure_.seconds[size]) / 3600, std::nullopt};
      if (tally.victims > 0) {
        figures.mean_hours_to_interruption = figures.run_hours / static_cast<double>(tally.victims);
      }
      costs.by_size.push_back({{nodes::size_class_name(size)}, figures});
    }
    costs.unexplained_node_fails = tallies_.unexplained_node_fails;
    for (const nodes::Victim& job : tallies_.unexplained)
      costs.unexplained.push_back({job.job_id, job.user, {job.end}, job.node});
    return costs;
  }

  void give_notices(const std::optional<VictimTables>& join, const OutageSummary& summary) const {
    const std::filesystem::path& store = timeline_.paths().store;
    if (join) give_join_notices(context_, timeline_, join->facts);
    if (!join && io::has_job_store(store)) context_.notice(obstacle_to_join(store).value_or(""));
    if (join && join->facts.jobs_joined == 0) {
      context_.notice("no job with nodes ended within the log's period");
    }
    if (join && join->facts.jobs_joined > 0 && !join->facts.tells_victims_of(asked_, true)) {
      context_.notice(
          "the jobs killed are not known, since many jobs lack their nodes. Ingest them again from "
          "'sacct -P' with NodeList, and --append");
    }
    if (summary.failed_nodes_outside_inventory > 0) {
      context_.notice(
          fmt::format("the inventory lacks {} of the {} nodes that failed; their outages count, "
                      "but not toward availability",
                      summary.failed_nodes_outside_inventory, summary.failed_nodes));
    }
  }

  Context& context_;
  const io::Timeline& timeline_;
  const OutageQuery& query_;
  const OutageGrouping grouping_;
  OutageTables tables_;
  std::optional<VictimTables> join_;
  // Cut to the period that was asked for.
  nodes::Observation observed_;
  Period asked_;
  Tallies tallies_;
  nodes::JobExposure exposure_;
};

}  // namespace

OutageSummary summarise_outages(Context& context, const std::filesystem::path& store,
                                const OutageQuery& query) {
  return summarise_outages(context, io::Timeline(context.comm, store), query);
}

OutageSummary summarise_outages(Context& context, const io::Timeline& timeline,
                                const OutageQuery& query) {
  return Summariser(context, timeline, query).summarise();
}

}  // namespace rasmine::stages
