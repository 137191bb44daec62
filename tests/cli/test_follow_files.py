"""predict --follow finds every line through rotation and in folders, or says that it cannot."""

import bz2
import fcntl
import gzip
import itertools
import json
import lzma
import os
import random
import resource
import shutil
import signal
import time
import zlib
from pathlib import Path

import pytest
from following import wait_until

PACKERS = {".gz": lambda text: gzip.compress(text, 1), ".bz2": lambda text: bz2.compress(text, 1),
           ".xz": lambda text: lzma.compress(text, preset=0)}
pytest_plugins = ["following"]


def few_descriptors(count):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))}


class Rotated:
    """A log, with what logrotate and its kin do to one."""

    def __init__(self, path, is_dated=False):
        self.path, self.is_dated, self.older = Path(path), is_dated, []
        self.written = self.path

    def write(self, text):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.written.open("a") as log:
            log.write(text)

    def make_room(self):
        if self.is_dated:
            return Path(f"{self.path}-{2025010100 + len(self.older)}")
        for age, old in enumerate(self.older):
            packing = old.suffix if old.suffix in PACKERS else ""
            self.older[age] = old.rename(f"{self.path}.{len(self.older) - age + 1}{packing}")
        return Path(f"{self.path}.1")

    def rename(self, creates=True, reopens=True):
        if not self.path.exists() or self.written != self.path:
            return
        self.older.append(self.path.rename(self.make_room()))
        if creates:
            self.path.touch()
        if not reopens:
            self.written = self.older[-1]

    def reopen(self):
        self.written = self.path

    def copy_and_truncate(self):
        if self.path.exists() and self.written == self.path:
            self.older.append(Path(shutil.copy(self.path, self.make_room())))
            os.truncate(self.path, 0)

    def compress(self, packing=".gz", keeps_time=True):
        for age, old in enumerate(self.older):
            if old.suffix not in PACKERS and old != self.written:
                self.older[age] = Path(f"{old}{packing}")
                self.older[age].touch()
                self.older[age].write_bytes(PACKERS[packing](old.read_bytes()))
                if keeps_time:
                    shutil.copystat(old, self.older[age])
                old.unlink()
                return


def has_state(live):
    """The file is there, but empty, before the follower has found its place in the log."""
    return any(file.stat().st_size for file in live.log.parent.glob("*.state"))


@pytest.mark.parametrize("seed", range(int(os.environ.get("RASMINE_FOLLOW_SEEDS", 4))))
def test_random_rotations_pauses_and_kills_lose_and_repeat_nothing(history, live, tmp_path, seed):
    rng = random.Random(seed)
    tree = tmp_path / "hosts"
    tree.mkdir()
    if seed % 2 == 0:
        logs, named = [Rotated(live.log, seed % 4 == 2)], live.log
    else:
        logs = [Rotated(tree / f"rack{i % 3}" / f"cn{i}.log", i % 2 == 0) for i in range(20)]
        named = tree

    def start():
        live.start(logs=[named], **few_descriptors(24))

    start()
    wait_until(lambda: has_state(live))
    cuts = sorted(rng.sample(range(len(history.lines)), 100))
    for begin, end in itertools.pairwise([0, *cuts, len(history.lines)]):
        # More hosts appear as time passes.
        hosts = logs[:1 + end * len(logs) // len(history.lines)]
        for first in range(begin, end, 30):
            text = "".join(history.lines[first:min(first + 30, end)])
            log, cut = rng.choice(hosts), rng.randrange(len(text))
            log.write(text[:cut])
            log.write(text[cut:])
        for log in rng.sample(hosts, (len(hosts) + 2) // 3):
            log.reopen()
            rng.choice([
                lambda: log.rename(rng.random() < 0.7, rng.random() < 0.7), log.copy_and_truncate,
                *[lambda: log.compress(rng.choice(list(PACKERS)), rng.random() < 0.5)] * 2])()
        action = rng.choice(["pause", "go on", "go on", "kill", "stop", "", "", "", "", ""])
        if live.process.poll() is not None:
            assert live.process.returncode in (0, -signal.SIGTERM, -signal.SIGKILL)
            if action == "go on":
                start()
        elif action:
            how = {"pause": signal.SIGSTOP, "kill": signal.SIGKILL, "stop": signal.SIGTERM}
            live.process.send_signal(signal.SIGCONT)
            live.process.send_signal(how.get(action, signal.SIGCONT))
        time.sleep(rng.choice([0, 0, 0.005, 0.03]))
    live.process.kill()
    live.process.wait()
    start()
    wait_until(lambda: len(live.out.read_text()) >= len(history.warnings)
               or not history.warnings.startswith(live.out.read_text()))
    assert live.out.read_text() == history.warnings, live.err.read_text()
    assert "lost" not in live.err.read_text()


@pytest.mark.parametrize("older, old, name, in_folder", [
    ("ras.2.log.gz", "ras.1.log", "ras.log", False), ("ras.2.log", "ras.1.log", "ras.log", True),
    ("ras-20250303.log.gz", "ras-20250304.log", "ras.log", False),
    ("ras.2.log", "ras.1.log", "ras", True)])
def test_a_restart_finds_files_that_were_rotated_before_their_extension(
        history, live, tmp_path, older, old, name, in_folder):
    live.log = tmp_path / "logs" / name
    live.log.parent.mkdir()
    logs = [live.log.parent if in_folder else live.log]
    live.append(history.part(0, 3))
    live.start(logs=logs)
    live.wait_for(3)
    live.stop()
    pack = PACKERS.get(Path(older).suffix, bytes)
    live.log.with_name(older).write_bytes(pack(history.part(0, 5).encode()))
    live.log.with_name(old).write_text(history.part(5, 8))
    live.log.write_text(history.part(8, 10))
    live.start(logs=logs)
    live.finish()
    assert "lost" not in live.err.read_text()


@pytest.mark.parametrize("lock", [fcntl.flock, fcntl.lockf])
def test_followers_of_all_releases_lock_each_other_out(rasmine, live, tmp_path, lock):
    state = ["--state", tmp_path / "state"]
    with open(tmp_path / "state.sent", "w") as sent:
        lock(sent, fcntl.LOCK_EX)
        assert "another rasmine" in rasmine.error("predict", "--follow", "--model", live.model, "-",
                                                  *state)
    live.start(*state)
    wait_until(lambda: state[1].exists() and state[1].stat().st_size > 0)
    with open(tmp_path / "state.sent", "r+") as sent, pytest.raises(OSError):
        lock(sent, fcntl.LOCK_EX | fcntl.LOCK_NB)


def pause_at(live, history, tenths):
    live.append(history.part(0, tenths))
    live.start()
    live.wait_for(tenths)
    live.process.send_signal(signal.SIGSTOP)


@pytest.mark.parametrize("rotate", [Rotated.rename, Rotated.copy_and_truncate])
def test_a_pause_through_several_rotations(history, live, rotate):
    log = Rotated(live.log)
    pause_at(live, history, 2)
    for tenth in range(2, 10):
        log.write(history.part(tenth, tenth + 1))
        rotate(log)
        if tenth % 2:
            log.compress()
    live.process.send_signal(signal.SIGCONT)
    live.finish()
    assert live.err.read_text() == ""


@pytest.mark.parametrize("harm, said", [
    (lambda log: log.older[0].unlink(), "no copy of what was last read"),
    (lambda log: [old.unlink() for old in log.older], "no copy of what was last read"),
    (lambda log: log.older[1].unlink(), "a file is missing between"),
    (lambda log: os.truncate(log.older[1], 5000), "ras.log.2.gz")])
def test_lines_that_are_gone_are_reported_once(history, live, harm, said):
    log = Rotated(live.log)
    pause_at(live, history, 2)
    for tenth in range(2, 5):
        log.write(history.part(tenth, tenth + 1))
        log.copy_and_truncate()
        log.compress()
    log.write(history.part(5, 10))
    harm(log)
    live.process.send_signal(signal.SIGCONT)
    last = json.loads(history.warnings.splitlines()[-1])["time"]
    wait_until(lambda: last in live.out.read_text())
    live.stop()
    [message] = [line for line in live.err.read_text().splitlines() if "may be lost" in line]
    assert said in message


def test_a_copy_that_lacks_lines_that_were_read_is_no_loss(history, live):
    pause_at(live, history, 3)
    Path(f"{live.log}.1").write_text(history.part(0, 2))
    live.log.write_text(history.part(3, 10))
    live.process.send_signal(signal.SIGCONT)
    live.finish()
    assert live.err.read_text() == ""


def test_an_empty_log_is_followed_without_its_past(rasmine, history, live):
    log = Rotated(live.log)
    log.write(history.part(0, 4))
    log.rename()
    live.start()
    wait_until(lambda: has_state(live))
    live.stop(signal.SIGKILL)
    for tenth in (4, 7):
        log.write(history.part(tenth, tenth + 3))
        log.rename()
        log.compress(keeps_time=False)
    live.start()
    live.finish(rasmine("predict", "--model", live.model, "-", stdin=history.part(4, 10)).stdout)


def test_from_end_holds_for_the_first_start_alone(rasmine, history, live):
    live.append(history.part(0, 4) + history.part(4, 5)[:30])
    live.start("--from-end")
    wait_until(lambda: has_state(live))
    live.stop(signal.SIGKILL)
    live.append(history.part(4, 10)[30:])
    live.start("--from-end")
    live.finish(rasmine("predict", "--model", live.model, "-", stdin=history.part(4, 10)).stdout)
    assert "so far" not in live.err.read_text()


def test_a_tree_of_more_quiet_hosts_than_descriptors(history, live, tmp_path):
    """Names such as gpu-1 and 10.0.0.1 are hosts, though gpu and 10.0.0 could be rotated so."""
    names = ["gpu", "gpu-1", "gpu-2", "10.0.0.1", "10.0.0.2", *(f"cn{i}/log" for i in range(3000))]
    texts = {}
    for line in history.lines:
        texts.setdefault(names[zlib.crc32(line.encode()) % len(names)], []).append(line)
    for name, lines in texts.items():
        Rotated(tmp_path / "hosts" / name).write("".join(lines))
    (tmp_path / "hosts" / "wtmp").write_bytes(random.Random(0).randbytes(100_000))
    metrics = tmp_path / "follow.prom"
    live.start("--metrics", metrics, "--max-delay", "0.1s", logs=[tmp_path / "hosts"],
               **few_descriptors(1024))
    live.finish()
    assert f"rasmine_follow_logs {len(texts) + 1}\n" in metrics.read_text()
    assert "wtmp: passing over" in live.err.read_text() and "late" not in live.err.read_text()


def test_a_file_that_moves_within_the_tree_is_not_counted_again(history, live, tmp_path):
    log = Rotated(tmp_path / "hosts" / "ras.log")
    log.write(history.part(0, 5))
    live.start(logs=[log.path.parent])
    live.wait_for(5)
    Rotated(log.path.parent / "old" / "ras.log.1").write(history.part(0, 5))
    wait_until(lambda: "read before" in live.err.read_text())
    log.write(history.part(5, 10))
    live.finish()
    assert "late" not in live.err.read_text()


def test_one_fast_clock_makes_no_other_host_late(live, tmp_path):
    def write(host, ahead=0):
        now = time.time() + ahead
        stamp = time.strftime("%FT%T", time.gmtime(now)) + f"{now % 1:.3f}Z"[1:]
        Rotated(tmp_path / "hosts" / host).write(f"{stamp} {host} kernel: Kernel panic\n")

    (tmp_path / "hosts").mkdir()
    for host in "abc":
        write(host, -30)
    metrics = tmp_path / "follow.prom"
    live.start("--max-delay", "20s", "--metrics", metrics, logs=[tmp_path / "hosts"])
    wait_until(metrics.exists)
    for minute in range(10, 20):
        write("d", 60 * minute)
        time.sleep(0.05)
        write("a")
    wait_until(lambda: "rasmine_follow_lines_total 23\n" in metrics.read_text())
    live.stop()
    assert "rasmine_follow_late_lines_total 0\n" in metrics.read_text()
