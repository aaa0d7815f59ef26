"""How many cores this process may really use."""

import math
import os
from collections.abc import Iterator
from pathlib import Path


def usable_cores(root: Path = Path("/")) -> int:
    """The smaller of the affinity mask and the tightest cgroup quota. `root` holds `proc` and `sys`."""
    allowed = os.process_cpu_count() or 1
    quotas = [quota for folder in _cgroups(root) if (quota := _quota(folder))]
    return min([allowed, *quotas])


def _cgroups(root: Path) -> Iterator[Path]:
    """This process's groups and their ancestors: any may set the limit, and a container sees only the top one."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / folder for folder in (group, *group.parents))


def _quota(folder: Path) -> int | None:
    version_2 = _read(folder / "cpu.max").split()
    quota, period = version_2 or (_read(folder / "cpu.cfs_quota_us"), _read(folder / "cpu.cfs_period_us"))
    # No limit is spelled "max" in version 2 and "-1" in version 1.
    return math.ceil(int(quota) / int(period)) if quota.isdigit() and period.isdigit() else None


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
