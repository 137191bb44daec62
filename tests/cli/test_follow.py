"""predict --follow gives the warnings of a batch run, whatever happens to the log or to itself."""

import json
import lzma
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import ROOT
from following import History, Live, through_pipe, wait_until
from ras_logs import line, write
from test_prediction import chains, ingest

pytest_plugins = ["following"]


def test_pieces_with_rotation_truncation_restart_and_crash(history, live):
    live.start()
    live.append(history.part(0, 1))
    live.wait_for(1)
    rotated = live.log.rename(f"{live.log}.3")
    live.append(history.part(1, 2), rotated)
    live.append(history.part(2, 3)[:-20])
    live.wait_for(3)
    live.stop()

    live.append(history.part(2, 3)[-20:] + history.part(3, 4))
    live.log.rename(f"{live.log}.2")
    live.append(history.part(4, 5), Path(f"{live.log}.1"))
    live.append(history.part(5, 6))
    live.start()
    live.wait_for(6)
    live.log.write_text(history.part(6, 8))
    live.wait_for(8)
    live.stop(signal.SIGKILL)

    live.append(history.part(8, 10))
    live.start()
    live.finish()


def test_lines_that_only_the_copy_of_a_truncated_log_holds(history, live):
    live.append(history.part(0, 3))
    live.start()
    live.wait_for(3)
    Path(f"{live.log}-20250304").write_text(history.part(0, 5))
    live.log.write_text(history.part(5, 10))
    live.finish()


def test_several_logs_are_merged(history, live):
    logs = [live.log, live.log.with_name("other")]
    for i, log in enumerate(logs):
        log.write_text("".join(history.lines[i::2]))
    live.start(logs=logs)
    live.finish()


def test_a_pipe_with_late_lines_and_a_wrong_clock(rasmine, history):
    lines = sorted(history.lines, key=lambda line: int(line.split()[1]) + len(line) % 7 * 40)
    lines.insert(99, "- 9000000000 " + lines[99].split(" ", 2)[2])
    result = through_pipe(rasmine, history, "".join(lines), "--max-delay", "5m")
    assert result.stdout == history.warnings and "from the future" in result.stderr
    assert "later than --max-delay" in through_pipe(rasmine, history, "".join(lines)).stderr


def test_with_no_delay_a_warning_needs_no_later_line(history, live):
    first = json.loads(history.warnings.splitlines()[0])["time"]
    moment = datetime.fromisoformat(first).timestamp()
    live.start("--max-delay", 0)
    live.append("".join(line for line in history.lines
                        if int(line.split()[1]) + float(line.split()[4][-7:]) < moment + 5e-7))
    wait_until(lambda: first in live.out.read_text())
    live.stop()


def test_a_restarted_pipe_may_overlap(rasmine, history, tmp_path):
    runs = [through_pipe(rasmine, history, text, "--state", tmp_path / "state").stdout
            for text in (history.part(0, 6), history.part(4, 10))]
    assert "".join(runs) == history.warnings


def test_warnings_for_places(rasmine, history):
    scoped = History(rasmine, history.log.parent, "--predictor", "meta", "--scope", "midplane")
    assert through_pipe(rasmine, scoped, scoped.text).stdout == scoped.warnings


@pytest.mark.parametrize("scope", ["machine", "node"])
def test_a_down_for_a_dead_node_is_no_failure(rasmine, tmp_path, scope):
    rasmine("simulate", "site", "-o", tmp_path, "--nodes", 200, "--no-job-lines",
            "--jobs", 100, "--routine-lines", 4000)
    logs = [tmp_path / "syslog.log", tmp_path / "slurmctld.log"]
    model = tmp_path / "site.model"
    rasmine("ingest", *logs, "--store", tmp_path / "store")
    rasmine("train", tmp_path / "store", "--model", model, "--predictor", "after-any-fatal",
            "--scope", scope)
    texts = [log.read_text() for log in logs]
    site = SimpleNamespace(model=model, warnings=rasmine("predict", "--model", model, *logs).stdout)
    outages = rasmine.rows("export", tmp_path / "store", "outages")
    crashes = {(row["node"], row["start"][:19]) for row in outages}
    downs = re.findall(r"^\[(.{19}).* Nodes (\w+) not responding, setting DOWN", texts[1], re.M)
    notices = [stamp for stamp, node in downs if (node, stamp) not in crashes]
    assert len(notices) > 10

    # The restart falls between a crash and its DOWN.
    stop = (datetime.fromisoformat(notices[len(notices) // 2]) - timedelta(minutes=1)).isoformat()
    live = Live(rasmine, site, tmp_path)
    for log, text in zip(logs, texts):
        log.write_text("".join(line for line in text.splitlines(True) if line.lstrip("[") < stop))
    due = sum(json.loads(line)["time"] < stop for line in site.warnings.splitlines())
    try:
        live.start("--max-delay", "0.2s", logs=logs)
        wait_until(lambda: live.out.read_text().count("\n") >= due)
        live.stop()
        for log, text in zip(logs, texts):
            log.write_text(text)
        live.start("--max-delay", "0.2s", logs=logs)
        live.finish()
    finally:
        live.process.kill()
    assert not set(notices) & {json.loads(line)["time"][:19] for line in live.out.open()}


def test_a_replaced_model_is_picked_up_and_a_damaged_one_is_not(rasmine, history, live):
    live.start()
    live.append(history.part(0, 5))
    live.wait_for(5)
    assert "another rasmine" in rasmine.error("predict", "--follow", "--model", live.model,
                                              live.log)
    Path(live.model).write_text("half a model")
    wait_until(lambda: "keeping the old model" in live.err.read_text())
    rasmine("train", history.log.parent / "store", "--model", live.model, "--predictor", "always",
            "--force")
    wait_until(lambda: "new model" in live.err.read_text())
    live.append(history.part(5, 10))
    wait_until(lambda: '"predictor":"always"' in live.out.read_text())
    live.stop()


def test_on_warning_gets_each_warning_unless_expired_with_no_shell(rasmine, history, tmp_path):
    copy = tmp_path / "a $HOME; b"
    result = through_pipe(rasmine, history, history.moved(-10), "--on-warning",
                          f"tee -a '{copy}'")
    warnings, hooked = result.stdout.splitlines(), copy.read_text().splitlines()
    assert len(warnings) == history.warnings.count("\n") and "expired" in result.stderr
    assert hooked in (warnings[-10:], warnings[-11:])
    assert json.loads(hooked[0])["cover_end"] > time.strftime("%FT%H:%M", time.gmtime())
    assert "no program" in rasmine.error("predict", "--follow", "--model", history.model, "-",
                                         "--on-warning", tmp_path / "missing")


def test_on_warning_is_split_at_blanks_outside_quotes(rasmine, history, tmp_path):
    through_pipe(rasmine, history, history.moved(0), "--on-warning",
                 f""" touch\t{tmp_path}/"it's "'"a"'b  {tmp_path}/* """)
    assert (tmp_path / "it's \"a\"b").exists() and (tmp_path / "*").exists()
    for command in ("touch 'open", " "):
        assert "every quote closed" in rasmine.error(
            "predict", "--follow", "--model", history.model, "-", "--on-warning", command)


def test_a_backlog_runs_no_hook_for_a_failure_that_has_come(rasmine, history, live, tmp_path):
    store = ingest(rasmine, write(tmp_path / "past", chains(40, lambda index: True)))
    rasmine("train", store, "--model", live.model, "--predictor", "meta", "--force")
    start = int(time.time()) - int(line(0).split()[1]) - 1800
    nodes = [f"R00-M0-N{index}-C:J02-U01" for index in range(2)]
    backlog = "".join([*(line(start, node, message="fan slow") for node in nodes),
                       *(line(start + second // 10, "R07") for second in range(3000)),
                       line(start + 1200, nodes[0], "FATAL", "it broke")])
    hooked = tmp_path / "hooked"
    hook = ["--on-warning", f"tee -a {hooked}", "--max-delay", "0.3s", "--scope", "node"]
    rasmine("predict", "--follow", "--model", live.model, "-", *hook, stdin=backlog)
    live.append(backlog)
    live.start(*hook)
    wait_until(lambda: hooked.read_text().count("\n") >= 2)
    live.stop()
    assert [json.loads(row)["place"] for row in hooked.read_text().splitlines()] == [nodes[1]] * 2
    assert live.out.read_text().count("\n") == 2 and "is over already" in live.err.read_text()


def test_a_failing_or_stuck_program_stalls_nothing(rasmine, history, live):
    result = through_pipe(rasmine, history, history.moved(0), "--on-warning", "false")
    assert result.stderr.count("false failed with status 1") == history.warnings.count("\n")
    live.append(history.moved(0))
    live.start("--on-warning", "sleep 3600", "--on-warning-timeout", "1h")
    wait_until(lambda: live.out.read_text().count("\n") == history.warnings.count("\n"))
    live.stop()
    assert "that sleep has not handled" in live.err.read_text()


def test_a_crash_just_before_a_warning_is_written_does_not_lose_it(history, live):
    """The limit on a file's size kills it at that very write."""
    live.append(history.text)
    live.out.write_text("\n" * (1 << 22))
    live.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 22, 1 << 22)))
    assert live.process.wait(60) != 0
    live.start()
    live.finish("\n" * (1 << 22) + history.warnings)


def test_a_damaged_state_is_refused_and_kept(rasmine, history, tmp_path):
    state = tmp_path / "state"
    state.write_text("something else")
    assert "no state" in rasmine.error("predict", "--follow", "--model", history.model, "-",
                                       "--state", state)
    assert state.read_text() == "something else"


@pytest.mark.parametrize("change, flags, reason, drains", [
    ({}, [], "", False), ({}, ["--really"], "", True),
    ({}, ["--really"], "   Reason=new DIMM on order [root@2025-03-04T10:00:00]", False),
    ({"cover_end": "2025-03-04T10:00:00.000000Z"}, ["--really"], "", False),
    *(({"place": place}, ["--really"], "", False) for place in ("ALL", "n[1-9]", None))])
def test_the_drain_example_drains_one_node_and_only_when_told(tmp_path, change, flags, reason,
                                                              drains):
    scontrol = f'case $1 in show) echo NodeName=n7; echo "{reason}";; *) echo "$1 $2 $3" >&2;; esac'
    for name, body in (("sinfo", ""), ("scontrol", scontrol)):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    warning = {"place": "n7", "confidence": 0.9, "cover_end": "2099-01-01T00:00:00Z", **change}
    result = subprocess.run(
        [sys.executable, ROOT / "examples" / "drain-node.py", *flags], env={"PATH": str(tmp_path)},
        input=json.dumps(warning), text=True, capture_output=True, check=True)
    assert result.stderr == ("update NodeName=n7 State=DRAIN\n" if drains else "")


def test_a_line_past_the_limit_costs_only_itself(rasmine, history):
    text = history.part(0, 3) + "x" * 5_000_000 + "\n" + history.part(3, 10)
    result = through_pipe(rasmine, history, text)
    assert result.stdout == history.warnings
    assert result.stderr.count("so far") == 1 and "1 MiB" in result.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGPIPE, signal.SIGKILL])
def test_an_interrupted_batch_predict_leaves_no_temporary_store(rasmine, history, tmp_path, how):
    with subprocess.Popen(
            rasmine.command("predict", "--model", history.model, "-"), stdin=subprocess.PIPE,
            env={**os.environ, "TMPDIR": str(tmp_path)},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        wait_until(lambda: any(tmp_path.glob("*/store")))
        process.send_signal(how)
        assert process.wait(60) == -how
    wait_until(lambda: not any(tmp_path.iterdir()))


def test_run_keeps_a_model_in_a_folder_that_is_no_store(rasmine, history, tmp_path):
    model = Path(shutil.copy(history.model, tmp_path / "ras.model"))
    assert "a model of other data" in rasmine.error("run", history.log, "-o", tmp_path, ranks=2)
    assert model.read_bytes() == history.model.read_bytes()


@pytest.mark.parametrize("release", ["follow-state-v1", "follow-state-v2"])
def test_a_released_state_still_resumes(rasmine, fixtures, tmp_path, release):
    model, log = (fixtures / "ras-model-v1" / name for name in ("ras.model", "sample.log.xz"))
    saved = fixtures / release / "after-2000-lines.state.xz"
    (tmp_path / "state").write_bytes(lzma.decompress(saved.read_bytes()))
    rest = "".join(lzma.decompress(log.read_bytes()).decode().splitlines(keepends=True)[2000:])
    follow = ["predict", "--follow", "--model", model, "-"]
    resumed = rasmine(*follow, "--state", tmp_path / "state", stdin=rest).stdout
    batch = rasmine("predict", "--model", model, log).stdout
    assert resumed.splitlines() == batch.splitlines()[12:]
    assert resumed != rasmine(*follow, stdin=rest).stdout
