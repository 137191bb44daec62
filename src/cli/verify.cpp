#include "stages/inspect/verify.hpp"

#include "cli/commands.hpp"
#include "cli/print_text.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::cli {

static void print(const stages::Verification& found) {
  for (const auto& [name, fault] : found.damaged) print_text("damaged: {}\n", printable(fault));
  for (const auto& name : found.missing) print_text("missing: {}\n", printable(name));
  for (const auto& name : found.unaccounted) print_text("unaccounted for: {}\n", printable(name));
  print_text("Read {} in {}. The store is {}.\n", format_bytes(found.bytes),
             counted(found.files, "file"), found.sound ? "sound" : "not sound");
}

void add_verify(Command& program) {
  Command command = program.subcommand("verify", "Read every checksum, and name what is damaged");
  command.example("mpirun -np 4 rasmine verify history");
  auto& store = command.keep<std::string>();
  command.option("DIR", store, "The store").required();
  command.on_run(Ranks::kAll, Summary::kJson, [&store](Invocation& call) {
    call.open_store(store);
    const stages::Verification found = stages::verify_store(call.context, store);
    call.show(found, print);
    if (!found.sound) call.failure = store + " has damaged or missing files";
  });
}

}  // namespace rasmine::cli
