#include "cli/ingest.hpp"

#include "cli/commands.hpp"
#include "cli/info.hpp"
#include "cli/read_options.hpp"
#include "cli/slurm_options.hpp"
#include "stages/inspect/store_summary.hpp"
#include "stages/nodes/victims.hpp"

namespace rasmine::cli {

void add_ingest_options(Command& command, stages::IngestOptions& options) {
  command.option("LOG", options.logs, "Log files or folders, plain or compressed");
  add_read_options(command, options.reading);
  Thresholds& thresholds = options.thresholds;
  command.duration("--temporal-gap", thresholds.temporal_gap,
                   "Longest gap between the records of one run");
  command.duration("--spatial-gap", thresholds.spatial_gap,
                   "Longest gap between the starts of one event's runs");
  command.choice("--spatial-key", thresholds.spatial_key,
                 "What the runs of one event share, besides job and type");
  command.duration("--incident-gap", thresholds.incident_gap,
                   "Longest gap between the fatal records of one incident");
  command.option("--exclude", options.exclude_file, "Maintenance periods, one 'START END' a line")
      .value_name("FILE");
  command
      .option("--nodes", options.nodes_file,
              "All nodes and their racks or switches: a CSV, topology.conf or slurm.conf")
      .value_name("FILE");
  command.share("--max-rejected", options.max_rejected,
                "Fail if more of the lines cannot be parsed");
  const Option append = command.flag("--append", options.append, "Add what is new to the store");
  command.flag("--force", options.force, "Read all of the store's logs again").excludes(append);
  command
      .flag("--drop-options", options.drop_options,
            "With --force: do without the store's --fatal, --profile and the like")
      .excludes(append);
}

void add_ingest(Command& program) {
  Command command = program.subcommand("ingest", "Read and compress RAS logs into a store");
  command.example("mpirun -np 8 rasmine ingest /var/log/ras --store history");
  command.example("rasmine ingest /var/log/ras --store history --append");
  auto& options = command.keep<stages::IngestOptions>();
  add_ingest_options(command, options);
  command
      .custom(
          "-o,--store", [&options](const std::string& path) { options.store = path; },
          "The store's folder")
      .value_name("DIR")
      .required();
  const auto& slurm = add_slurm_options(command, "its node events, reservations and nodes");
  command.on_run(Ranks::kAll, Summary::kJson, [&options, &slurm](Invocation& invocation) {
    require_input(slurm, options.logs, "LOG");
    const stages::SlurmFetch fetch(invocation.context, slurm, options.store, &options, nullptr);
    stages::ingest(invocation.context, options);
    invocation.open_store(options.store);
    stages::join_if_possible(invocation.context, options.store);
    if (!invocation.context.comm.is_root()) return;
    invocation.show(stages::summarise_store(options.store), print);
  });
}

}  // namespace rasmine::cli
