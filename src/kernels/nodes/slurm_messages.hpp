#pragma once

#include <optional>
#include <string_view>

#include "kernels/nodes/node_record.hpp"
#include "kernels/records/record.hpp"

// What Slurm's lines and rows mean, in the wordings of its source from 22.05 on. The profiles only
// choose the records to keep, so the records of an older store get today's meaning too.
namespace rasmine::nodes {

// Its views are into the message, or are constants.
struct Statement {
  Change change = Change::kNone;
  std::string_view reason{};
  // The host list that it is about, where the record's location may be another.
  std::string_view nodes{};
  bool is_row = false;
  // Whatever its reason.
  bool is_planned = false;
  bool has_jobs = false;
};

Statement read_statement(Signal signal, const EventType& type, std::string_view message);

// The controller could not read the states of the nodes, so it has let them all go.
bool is_cold_start(std::string_view message);

// Slurm drained the node for the way in which a job ended, so the drain did not end that job.
bool is_caused_by_job(std::string_view reason);

// A reservation as it is from this line on. One that is deleted has only its name.
struct ReservationLine {
  std::string_view name;
  std::string_view nodes{};
  // In local time.
  std::string_view start{};
  std::string_view end{};
};
std::optional<ReservationLine> read_reservation(std::string_view message);

// A request to kill a job may be a mere signal.
enum class JobLine : std::uint8_t { kOther, kStart, kEnd, kKillRequest };
JobLine job_line_of(const EventType& type);
// The host list in the line of a job's start, or nothing.
std::string_view nodes_of_job_start(std::string_view message);

}  // namespace rasmine::nodes
