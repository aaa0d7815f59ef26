import os

import pytest

from daypack.models.cores import usable_cores

V1 = "sys/fs/cgroup/cpu,cpuacct"


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("", {}, 16),
        ("0::/", {"sys/fs/cgroup/cpu.max": "max 100000\n"}, 16),
        ("0::/", {"sys/fs/cgroup/cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"sys/fs/cgroup/cpu.max": "10000 100000\n"}, 1),
        ("0::/", {"sys/fs/cgroup/cpu.max": "6400000 100000\n"}, 16),
        ("0::/a/b", {"sys/fs/cgroup/a/cpu.max": "200000 100000", "sys/fs/cgroup/a/b/cpu.max": "800000 100000"}, 2),
        (
            "4:cpu,cpuacct:/docker/1f\n0::/",
            {f"{V1}/cpu.cfs_quota_us": "400000", f"{V1}/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("4:cpu,cpuacct:/", {f"{V1}/cpu.cfs_quota_us": "-1", f"{V1}/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_the_tightest_limit_holds(make_folder, monkeypatch, groups, files, cores):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 16)
    assert usable_cores(make_folder({"proc/self/cgroup": groups, **files})) == cores
