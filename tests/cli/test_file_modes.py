"""What rasmine writes is no more readable than what it read, and keeps the modes given to it."""

import os
import stat
import struct

import pytest
from made_up_jobs import BEGIN, as_sacct, job
from ras_logs import line, random_lines, write

LINES = random_lines(400)
LATER = [line(40_000_000)]
JOBS = [job(number, BEGIN + number * 60) for number in range(1, 30)]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def modes(store):
    """Those of the folders, and those of the files."""
    paths = [store, *store.rglob("*")]
    return ({mode(path) for path in paths if path.is_dir()},
            {mode(path) for path in paths if path.is_file()})


def share(store, folders, files, group=-1):
    for path in [store, *store.rglob("*")]:
        os.chown(path, -1, group)
        path.chmod(folders if path.is_dir() else files)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def group():
    """One that files do not get by themselves."""
    others = [4242] if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    return next(iter(others), None) or pytest.skip("this user has only one group")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def save(tmp_path):
    def save(name, lines, permissions=0o644, group=-1):
        path = write(tmp_path / name, lines)
        os.chown(path, -1, group)
        path.chmod(permissions)
        return path
    return save


@pytest.mark.parametrize("private, ranks", [(None, None), ("log", 2), ("jobs", None),
                                            ("nodes", None)])
def test_outputs_follow_the_least_readable_input(rasmine, save, store, tmp_path, private, ranks):
    texts = {"log": LINES, "jobs": [as_sacct(JOBS)], "nodes": ["node,rack\ncn01,r1\n"]}
    log, jobs, nodes = (save(name, text, 0o600 if name == private else 0o644)
                        for name, text in texts.items())
    out = tmp_path / "out"
    out.mkdir(0o700 if private else 0o755)
    rasmine("run", log, "--jobs", jobs, "--nodes", nodes, "-o", store, ranks=ranks)
    rasmine("report", store, "-o", out / "page.html")
    rasmine("export", store, "jobs", "-o", out / "jobs.csv")
    rasmine("train", store, "--model", out / "model")
    rasmine("outages", store, "--metrics", out / "rasmine.prom")
    assert modes(store) == modes(out) == (({0o700}, {0o600}) if private else ({0o755}, {0o644}))


def test_what_comes_from_a_pipe_is_private(rasmine, tmp_path):
    rasmine("ingest", "-", "-o", tmp_path / "a", stdin="".join(LINES))
    rasmine("jobs", "ingest", "-", "-o", tmp_path / "b", stdin=as_sacct(JOBS))
    assert modes(tmp_path / "a") == modes(tmp_path / "b") == ({0o700}, {0o600})


def test_a_folder_that_hides_an_input_counts(rasmine, save, store, tmp_path):
    (tmp_path / "hidden").mkdir(0o700)
    (tmp_path / "link").symlink_to(save("hidden/log", LINES))
    rasmine("ingest", tmp_path / "link", "-o", store)
    assert modes(store) == ({0o700}, {0o600})
    rasmine("ingest", tmp_path / "link", "-o", tmp_path / "hidden" / "store")
    assert modes(tmp_path / "hidden" / "store") == ({0o755}, {0o644})
    rasmine("export", tmp_path / "hidden" / "store", "types", "-o", tmp_path / "types.csv")
    assert mode(tmp_path / "types.csv") == 0o600


def test_the_inputs_group_is_the_only_one(rasmine, save, store, tmp_path, group):
    log = save("log", LINES, 0o640, group)
    rasmine("ingest", log, "-o", store)
    assert modes(store) == ({0o750}, {0o640})
    assert {path.stat().st_gid for path in [store, *store.rglob("*")]} == {group}
    rasmine("ingest", log, save("other", LATER, 0o640), "-o", tmp_path / "both")
    assert modes(tmp_path / "both") == ({0o700}, {0o600})


@pytest.mark.parametrize("of_input, folders, files", [(0o644, 0o700, 0o600), (0o600, 0o770, 0o660)])
def test_an_append_keeps_a_chmod(rasmine, save, store, group, of_input, folders, files):
    def append(lines, jobs):
        rasmine("ingest", save("log", lines, of_input), "-o", store, "--append")
        rasmine("jobs", "ingest", save("jobs", [as_sacct(jobs)], of_input), "-o", store, "--append")
    append(LINES, JOBS[:20])
    share(store, folders, files, group)
    append(LATER + LINES[:50], JOBS[20:])
    rasmine("mine", store)
    assert modes(store) == ({folders}, {files})
    assert {path.stat().st_gid for path in store.rglob("*")} == {group}


@pytest.mark.parametrize("command, text", [(["ingest"], LATER),
                                           (["jobs", "ingest"], [as_sacct(JOBS)])])
def test_a_less_readable_input_restricts_the_store(rasmine, save, store, command, text):
    rasmine("run", save("log", LINES), "-o", store)
    rasmine.error(*command, save("bad", ["nonsense\n"], 0o600), "-o", store, "--append")
    assert mode(store / "manifest.h5") == 0o644
    added = rasmine(*command, save("new", text, 0o600), "-o", store, "--append")
    assert modes(store) == ({0o700}, {0o600}) and "as private as" in added.stderr


def test_other_files_in_the_stores_folder_are_left_alone(rasmine, save, tmp_path):
    tmp_path.chmod(0o755)
    log = save("log", LINES)
    rasmine("ingest", log, "-o", tmp_path)
    rasmine("ingest", "-", "-o", tmp_path, "--append", stdin=LATER[0])
    assert [mode(path) for path in (tmp_path, log, tmp_path / "manifest.h5")] == [
        0o755, 0o644, 0o600]


def test_a_replaced_file_keeps_its_mode_and_group(rasmine, save, store, tmp_path, group):
    rasmine("ingest", save("log", LINES, 0o600), "-o", store)
    for command in (["report", store, "-o"], ["export", store, "types", "-o"],
                    ["train", store, "-o"], ["outages", store, "--metrics"]):
        path = save(command[0], [], 0o664, group)
        rasmine(*command, path)
        assert path.stat().st_size > 0 and (mode(path), path.stat().st_gid) == (0o664, group)


def test_an_access_control_list_is_kept_and_its_mask_is_no_group(rasmine, save, store):
    # The owner may read and write, and user 4242 may read. Its mask shows as mode 640.
    entries = [(1, 6, -1), (2, 4, 4242), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    log, table = save("log", LINES), save("table", [])
    try:
        for path in (log, table):
            os.setxattr(path, "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("this file system has no access control lists")
    rasmine("ingest", log, "-o", store)
    assert mode(log) == 0o640 and modes(store) == ({0o700}, {0o600})
    rasmine("export", store, "types", "-o", table)
    assert os.getxattr(table, "system.posix_acl_access") == acl


def test_a_followers_files_are_private(rasmine, fixtures, tmp_path):
    out = tmp_path / "out"
    out.mkdir(0o700)
    rasmine("predict", "--follow", "--model", fixtures / "ras-model-v1" / "ras.model", "-",
            "--state", out / "state", "--metrics", out / "rasmine.prom", stdin="".join(LINES))
    assert len(list(out.iterdir())) == 3 and modes(out)[1] == {0o600}
