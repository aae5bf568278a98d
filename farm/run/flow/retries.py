"""Which faults are retried, when and where; and which hosts are set aside for failing too often."""

from collections import defaultdict
from dataclasses import dataclass, field

from farm.errors import Fault

FARM_FAULTS = ("killed", "worker", "storage", "farm")  # always retried
SIM_OR_HOST_FAULTS = ("crash", "hang", "memory")  # retried once, and only if another host can tell which it was
RETRIED_FAULTS = FARM_FAULTS + SIM_OR_HOST_FAULTS
STRIKES = 3  # faults in a row, on different sims, that set a host aside
FIRST_DELAY, LONGEST_DELAY = 0.5, 60.0  # s before a retry; it doubles


@dataclass
class Retry:
    tries: int = 0
    had_second_host: bool = False
    failed_on: set[str] = field(default_factory=set)  # hosts
    due: float = 0.0


class RetryPolicy:
    def __init__(self, most_retries: int, hosts_by_worker: dict[str, str]) -> None:
        self._most, self._workers = most_retries, hosts_by_worker
        self.set_aside: set[str] = set()
        self.delayed: dict[str, Retry] = {}  # the sims that wait to start again, by key
        self._retries: dict[str, Retry] = defaultdict(Retry)
        self._strikes: dict[str, set[str]] = defaultdict(set)

    @property
    def usable_hosts(self) -> set[str]:
        return set(self._workers.values()) - self.set_aside

    def is_final(self, key: str, fault: Fault | None, worker: str, host: str, now: float) -> bool:
        """Whether this is the sim's outcome. If not, it joins `delayed`."""
        if fault is None:
            self._strikes.pop(host, None)
        elif fault.cause in RETRIED_FAULTS:
            self._strike(host, worker if fault.cause == "worker" else key)  # a lost worker counts once
            (retry := self._retries[key]).failed_on.add(host)
            if self._allows(retry, fault):
                self.delay(key, now, min(FIRST_DELAY * 2**retry.tries, LONGEST_DELAY))
                retry.tries += 1
                return False
        self._retries.pop(key, None)
        return True

    def delay(self, key: str, now: float, seconds: float = FIRST_DELAY) -> None:
        self.delayed[key] = self._retries[key]
        self.delayed[key].due = now + seconds

    def _allows(self, retry: Retry, fault: Fault) -> bool:
        if fault.cause in SIM_OR_HOST_FAULTS:
            if retry.had_second_host or not self.usable_hosts - retry.failed_on:
                return False
            retry.had_second_host = True
        return retry.tries < self._most

    def _strike(self, host: str, sim_or_worker: str) -> None:
        self._strikes[host].add(sim_or_worker)
        if len(self._strikes[host]) >= STRIKES and self.usable_hosts - {host}:
            self.set_aside.add(host)
