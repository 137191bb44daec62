#include "io/jobs/job_columns.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include <algorithm>

#include "io/jobs/job_ending.hpp"
#include "io/jobs/job_values.hpp"

namespace rasmine::io {
namespace {

// By role, best name first.
constexpr std::array<std::string_view, kNoRole> kRoleNames{
    "jobid jobidraw idjob jobnumber job id",
    "user username owner userid",
    "uid iduser",
    "jobname name",
    "workdir workingdirectory workingdir workdirectory path directory cwd",
    "partition queue queuename",
    "state jobstate status stat",
    "submit submittime timesubmit submitted submittedat submissiontime submission",
    "start starttime timestart started startedat",
    "end endtime timeend ended endedat finished finishtime",
    "elapsedraw elapsed runtime wallclockused",
    "nnodes allocnodes reqnodes nodecnt numnodes nodecount nodesalloc nodesused nodesreq nodes",
    "reqcpus cpusreq processorsreq ncpus alloccpus processorsused proccnt numcpus cpus cores",
    "timelimitraw timelimit timelimitminutes",
    "cluster clustername",
    "nodelist nodeslist nodenames hostlist exechost exechosts hosts hostname node",
    "account accountname project projectname",
    "exitcode returncode",
    "exitstatus",
    "failed",
    "signal exitsignal",
    "gpus ngpus numgpus gpucount allocgpus gpusreq gpusrequested",
    "alloctres tresalloc tres",
    "allocgres gresalloc",
    "reqtres tresreq",
    "reqmem",
    "maxrss",
    "wallclockreq wallclockrequested wallclocklimit"};

// The roles that tell a header from other text. Words such as "node" and "signal" do not.
constexpr ColumnRoles kTellingRoles((1U << kNodeListRole) - 1);

constexpr std::string_view kFreeText =
    "comment admincomment systemcomment constraints submitline extra container stdin stdout stderr";
constexpr std::string_view kCommaLists = "partition nodelist alloctres allocgres reqtres flags";

using KnownColumns = absl::flat_hash_map<std::string, JobColumn>;

KnownColumns known_columns(std::string_view lists) {
  KnownColumns known;
  for (std::size_t role = 0; role < kNoRole; ++role) {
    std::size_t rank = 0;
    for (const std::string_view name : words_of(kRoleNames[role])) {
      known[std::string(name)] = {static_cast<ColumnRole>(role), rank++,
                                  role == kNameRole || role == kWorkdirRole};
    }
  }
  for (const std::string_view name : words_of(kFreeText)) {
    known[std::string(name)].is_free_text = true;
  }
  for (const std::string_view name : words_of(lists)) {
    JobColumn& column = known[std::string(name)];
    column.is_free_text = column.is_list = true;
  }
  return known;
}

// What follows the first name, such as the "@@" of sacct --delimiter=@@.
std::string_view first_separator(std::string_view line) {
  const auto is_name_byte = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  const auto begin = std::ranges::find_if_not(line, is_name_byte);
  return trim({begin, std::find_if(begin, line.end(), is_name_byte)});
}

std::string job_column_key(std::string_view name) {
  // sacct's formats give widths, as in JobName%30.
  std::string word = column_key(name.substr(0, name.find('%')));
  std::erase_if(word, [](char c) { return !absl::ascii_isascii(c); });
  return word;
}

JobColumn job_column(const std::string& key, std::string_view delimiter) {
  static const KnownColumns with_commas = known_columns(kCommaLists);
  static const KnownColumns with_bars = known_columns("constraints");
  static const KnownColumns with_others = known_columns("");
  const KnownColumns& known = delimiter == ","   ? with_commas
                              : delimiter == "|" ? with_bars
                                                 : with_others;
  const auto found = known.find(key);
  return found == known.end() ? JobColumn() : found->second;
}

bool holds_its_kind(ColumnRole role, std::string_view value) {
  switch (role) {
    case kIdRole:
      return !value.empty() && value.find(' ') == value.npos;
    case kWorkdirRole:
      return value.empty() || value.front() == '/';
    case kStateRole:
      return !slurm_state_of_text(value).empty();
    case kSubmitRole:
    case kStartRole:
    case kEndRole:
      return JobTimeParser::could_be_time(value);
    case kUidRole:
    case kNodesRole:
    case kCpusRole:
      return parse_job_count(value).has_value();
    case kElapsedRole:
    case kTimeLimitRole:
      return parse_time_limit(value).has_value();
    case kNodeListRole:
      return value.ends_with('+') ||
             std::ranges::count(value, '[') == std::ranges::count(value, ']');
    default:
      return true;
  }
}

}  // namespace

JobHeader::JobHeader(std::string_view separator, std::span<const Cell> names)
    : delimiter(separator) {
  for (const Cell& name : names) {
    const std::string key = job_column_key(name.written);
    if (key == "submitline") script_column = columns.size();
    const JobColumn column = columns.emplace_back(job_column(key, delimiter));
    if (column.role == kNoRole) continue;
    std::optional<std::size_t>& chosen = column_of_role[column.role];
    if (!chosen || column.rank < columns[*chosen].rank) chosen = columns.size() - 1;
  }
  has_end_mark = script_column && is_sacct() && names.back().written.empty();
}

ColumnRoles JobHeader::roles() const {
  ColumnRoles roles;
  for (std::size_t role = 0; role < kNoRole; ++role) roles[role] = column_of_role[role].has_value();
  return roles;
}

ColumnRole JobHeader::role_in_use(std::size_t column) const {
  const ColumnRole role = columns[column].role;
  return role != kNoRole && column_of_role[role] == column ? role : kNoRole;
}

bool JobHeader::is_loose() const {
  bool follows_free_text = false;
  for (const JobColumn& column : columns) {
    if (column.is_free_text && std::exchange(follows_free_text, true)) return true;
    if (column.role >= kSubmitRole && column.role <= kEndRole) follows_free_text = false;
  }
  return false;
}

Cell JobHeader::as_cell(std::string_view value) const {
  return {value, is_in_quotes(value) && delimiter != " "};
}

bool JobHeader::could_hold(std::size_t column, std::string_view value) const {
  const Cell cell = as_cell(value);
  if (has_end_mark && column + 1 == columns.size()) return cell.text().empty();
  const bool is_free_text = columns[column].is_free_text;
  if (cell.quoted && is_free_text) return true;
  if (!cell.quoted && !is_free_text && value.find('\n') != value.npos) return false;
  if (columns[column].role == kStateRole && !is_sacct() && parse_digits(cell.text()) >= 0)
    return true;
  return holds_its_kind(columns[column].role, cell.text());
}

bool is_in_quotes(std::string_view value) {
  value = trim(value);
  return value.size() >= 2 && value.front() == '"' && value.back() == '"';
}

std::optional<JobHeader> find_header(std::string_view line) {
  constexpr std::size_t kLongestHeader = 16 << 10;
  // Prose can hold two of the names.
  std::size_t most_roles = 2;
  std::optional<JobHeader> best;
  std::vector<Cell> names;
  if (line.size() > kLongestHeader) return best;
  for (const std::string_view delimiter :
       std::array<std::string_view, 6>{first_separator(line), "|", "\t", ",", ";", " "}) {
    if (delimiter.empty() || delimiter.find('"') != delimiter.npos) continue;
    split_job_cells(line, delimiter, names);
    const auto is_number = [](const Cell& name) {
      return !name.written.empty() && absl::ascii_isdigit(name.written[0]);
    };
    if (names.size() <= most_roles || std::ranges::any_of(names, is_number)) continue;
    JobHeader header(delimiter, names);
    const std::size_t roles = (header.roles() & kTellingRoles).count();
    if (roles > most_roles) {
      most_roles = roles;
      best = std::move(header);
    }
  }
  return best;
}

std::optional<JobHeader> header_from_names(std::string_view list, std::string_view line) {
  std::vector<Cell> names;
  std::vector<Cell> cells;
  split_cells(list, ",", names);
  const std::size_t after_first = std::min(line.find_first_not_of("0123456789_+."), line.size());
  for (const std::string_view delimiter :
       std::array<std::string_view, 6>{"|", "\t", ",", ";", " ", line.substr(after_first, 1)}) {
    if (delimiter.empty()) continue;
    split_job_cells(line, delimiter, cells);
    // The first row may go on in the next line.
    if (cells.size() < std::min<std::size_t>(names.size(), 3)) continue;
    if (delimiter != "|" && cells.size() < names.size()) continue;
    if (cells.size() > names.size() && cells.back().written.empty()) names.emplace_back();
    return JobHeader(delimiter, names);
  }
  return std::nullopt;
}

bool split_job_cells(std::string_view text, std::string_view delimiter, std::vector<Cell>& cells) {
  if (delimiter != " ") return split_cells(text, delimiter, cells);
  cells.clear();
  for (const std::string_view word : words_of(text)) cells.push_back({word});
  return true;
}

}  // namespace rasmine::io
