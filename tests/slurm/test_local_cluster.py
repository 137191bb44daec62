"""The throw-away cluster itself."""


def test_the_daemons_listen_on_loopback_alone(site):
    sockets = site.run("ss", "--no-header", "--listening", "--numeric", "--processes", "--tcp",
                       "--udp").stdout.splitlines()
    addresses = {}
    for daemon in (site.cluster / "daemons").read_text().splitlines():
        pid, name, _ = daemon.split()
        addresses[name] = {row.split()[4].rpartition(":")[0] for row in sockets
                           if f"pid={pid}," in row}
    assert addresses == {"munged": set(), "mariadbd": {"127.0.0.1"}, "slurmdbd": {"127.0.0.1"},
                         "slurmctld": {"127.0.0.1"}, "slurmd": {"127.0.0.1"}}
