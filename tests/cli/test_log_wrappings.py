"""Records with a prefix, a priority or a second stamp, in fixed widths, or with no text."""

import json
import re

import pytest
from log_samples import SAVINGS, column, sample

YEAR = ["--year", 2025]


def with_prefix(text, host="cn9"):
    return re.sub("(?m)^(?=.)", f"{host}: ", text)


@pytest.mark.parametrize("form", ["rfc3164", "rsyslog", "rfc5424", "journal"])
def test_a_prefix_from_pdsh_changes_no_record(rasmine, write, form):
    text = with_prefix("-- Logs begin at Mon 2025-03-03 10:00:00 UTC. --\n" + sample(form))
    assert rasmine.rows("parse", write(text), *YEAR) == rasmine.rows(
        "parse", write(sample(form), "bare"), *YEAR)


@pytest.mark.parametrize("stamp", ["Mar 03 10:00:00", "2025-03-03T10:00:00+0000",
                                   "Mon 2025-03-03 10:00:00 UTC"])
@pytest.mark.parametrize("host", [" localhost", ""])
def test_a_prefix_names_the_host_of_a_line_that_does_not(rasmine, write, stamp, host):
    if stamp.endswith("UTC") and not host:
        host = " localhost.localdomain"
    message = f"{stamp}{host} kernel: fan stopped\n" + f"{' ' * 30}at 10:00:00 today\n" * 3
    text = with_prefix(message, "4090-a") + with_prefix(message, "b") + "b: \nc: -- No entries --\n"
    rows = rasmine.rows("parse", write(text), *YEAR)
    assert [(row["location"], row["message"]) for row in rows] == [
        ("4090-a", "fan stopped"), ("b", "fan stopped")]


@pytest.mark.parametrize("stamp", ["Mar  3 10:00:00", "2025-03-03T10:00:00+00:00"])
@pytest.mark.parametrize("front", ["{stamp} cn01 {word}", "{stamp} cn01 [{word}]",
                                   "{stamp} cn01 {word}<3>", "{stamp} <{word}> cn01",
                                   "{word}: {stamp} cn01"])
def test_a_priority_in_words(rasmine, write, stamp, front):
    lines = [("kern.err", "kernel: watchdog: BUG: soft lockup - CPU#3 stuck"),
             ("local7.warn", "sudo: ann : COMMAND=/bin/grep soft lockup")]
    text = "".join(f"{front.format(stamp=stamp, word=word)} {rest}\n" for word, rest in lines)
    rows = rasmine.rows("parse", write(text), *YEAR)
    keys = ("location", "severity", "facility", "fatal")
    assert [[row[key] for key in keys] for row in rows] == [
        ["cn01", "ERROR", "kernel", "1"], ["cn01", "WARNING", "sudo", "0"]]


@pytest.mark.parametrize("stamp", ["2025-03-03T10:00:00.123", "2025-03-03T11:00:00.123+01:00",
                                   "Mar 03 10:00:00"])
def test_slurms_own_stamp_is_no_part_of_the_message(rasmine, write, stamp):
    down = "error: Nodes cn03 not responding, setting DOWN"
    lines = [("slurmctld", f"[{stamp}] {down}"), ("slurmstepd", f"[{stamp}] [7.batch] done"),
             ("slurmstepd", "[7.batch] done"), ("cron", f"[{stamp}] tick")]
    syslog = "".join(f"2025-03-03T10:00:00Z ctl {program}[8]: {text}\n" for program, text in lines)
    journal = "".join(json.dumps({"__REALTIME_TIMESTAMP": "1740996000000000", "_HOSTNAME": "ctl",
                                  "SYSLOG_IDENTIFIER": program, "MESSAGE": text}) + "\n"
                      for program, text in lines)
    for log in (syslog, journal):
        rows = rasmine.rows("parse", write(log))
        assert column(rows, "message") == [down, "[7.batch] done", "[7.batch] done", lines[3][1]]
        assert (rows[0]["location"], rows[0]["fatal"]) == ("cn03", "1")


@pytest.mark.parametrize("message, fatal", [
    ("{1}[Hardware Error]:     Uncorrected: false", "0"),
    ("{1}[Hardware Error]:     Uncorrected: true", "1"),
    ("[Hardware Error]: Uncorrected, software restartable error.", "1"),
    ("NVRM: The NVIDIA GPU 0000:ab:00.0", "1"),
    ("NVRM: The NVIDIA GPU 0000:ab:00.0#012NVRM: (PCI ID: 10de:2901) installed in this system has"
     "#012NVRM: fallen off the bus and is not responding to commands.", "1"),
    ("NVRM: The NVIDIA GPU 0000:ab:00.0 (PCI ID: 10de:0fc6)", "0"),
])
def test_kernel_lines_that_look_alike(rasmine, write, message, fatal):
    rows = rasmine.rows("parse", write(f"2025-03-03T10:00:00Z cn01 kernel: {message}\n"))
    assert column(rows, "fatal") == [fatal]


def fixed_widths(rows):
    widths = [10, -15, 19, 19, 6, 30, 10]

    def cell(text, width):
        text = text if len(text) <= abs(width) else text[:abs(width) - 1] + "+"
        return (text.rjust(width) if width > 0 else text.ljust(-width)) + " "
    header = ["Cluster", "NodeName", "TimeStart", "TimeEnd", "State", "Reason", "User"]
    ruler = ["-" * abs(width) for width in widths]
    return "".join("".join(map(cell, row, widths)) + "\n" for row in [header, ruler, *rows])


def event(node, reason="Not responding", end="2025-03-03T12:00:00"):
    return ["hpc", node, "2025-03-03T10:00:00", end, "DOWN*", reason, "root(0)"]


def test_sacctmgr_in_fixed_widths(rasmine, write):
    events = [event("", "Cluster Registered TRES", "Unknown"), event("a-name-of-15-ch"),
              event("n2", '"DIMM, B2 | ticket 7', "Unknown"), event("n3", ""), event("n4", "Zoë")]
    text = fixed_widths(events)
    rows = rasmine.rows("parse", write(text))
    assert [[row["location"], row["message"], row["facility"]] for row in rows] == [
        [cells[1], cells[5], cells[6]] for cells in events[1:]]
    assert column(rows, "end")[:2] == ["2025-03-03T12:00:00.000000Z", ""]
    forms = [save(text) for save in SAVINGS] + [text.replace(" \n", "\n"), "$ sacctmgr\n" + text]
    saved = [write(form, f"saved{i}") for i, form in enumerate(forms)]
    assert rasmine.rows("parse", *saved, write(text * 2)) == rows * (len(saved) + 2)


def test_fixed_widths_that_need_the_other_form(rasmine, write, tmp_path):
    text = fixed_widths([event("n1"), event("a-name-of-16-chs")])
    error = rasmine.error("ingest", write(text), "--store", tmp_path / "store")
    assert "'a-name-of-16-c+' is cut off" in error and "-P" in error
    assert "-P" in rasmine.error("parse", write(text.split("\n", 2)[2]))


@pytest.mark.parametrize("header, row, message, fatal", [
    ("node,start,end", "n1,{start},{end}", "", "1"),
    ("time,node", "{start},n1", "", "1"),
    ("time,end,node,severity,category", "{start},{end},n1,FATAL,gpu", "gpu", "1"),
    ("time,end,node,severity,category", "{start},{end},n1,INFO,gpu", "gpu", "0"),
    ("node,down_at,up_at,reason,site", "n1,{start},{end},bad DIMM,Los Alamos", "bad DIMM", "1"),
])
def test_a_table_of_faults_with_no_message(rasmine, write, header, row, message, fatal):
    row = row.format(start="2025-03-03 10:00", end="2025-03-03 12:00")
    [record] = rasmine.rows("parse", write(f"{header}\n{row}\n"))
    assert [record[key] for key in ("location", "message", "fatal")] == ["n1", message, fatal]


@pytest.mark.parametrize("header, cells", [("end,node,Meldung", "2025-03-03 12:00,n1,fan is slow"),
                                           ("node,watts", "n1,300")])
def test_other_tables_with_no_message_are_read_only_if_asked(rasmine, write, header, cells):
    path = write(f"time,{header}\n2025-03-03 10:00,{cells}\n")
    assert "--column message=-" in rasmine.error("parse", path)
    assert column(rasmine.rows("parse", path, "--column", "message=-"), "location") == ["n1"]
