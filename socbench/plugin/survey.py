"""What collection found of the tracked tests. Under xdist only the workers collect, and they send it when they end."""

from collections.abc import Generator
from typing import Any

import pytest

from socbench.plugin.pinned import baseline_paths, keys_by_node, pinned_keys, plain_id

_OUTPUT_KEY = "socbench"


class Survey:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        # Read once, so that what another run pins meanwhile is not taken for gone.
        self.pinned = keys_by_node(pinned_keys(*baseline_paths(config)))
        self.tests: set[str] = set()  # those that use the gate or have a pinned case, selected or not
        self.opened: set[str] = set()  # the files whose tests are known
        self.closed: set[str] = set()  # the classes and functions in them whose tests are not

    def is_tracked(self, test: str) -> bool:
        return test in self.tests or test in self.pinned

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        if collector.nodeid in self.pinned:
            if not report.passed or not getattr(getattr(collector, "obj", None), "__test__", True):
                self.closed.add(collector.nodeid)
            elif isinstance(collector, pytest.File):
                self.opened.add(collector.nodeid)
        return report

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if item.nodeid in self.pinned or "soc_gate" in getattr(item, "fixturenames", ()):
            self.tests.add(plain_id(item.nodeid))
        # One skipped test stands in for an empty list of parameters. Its id differs between releases of pytest.
        if any(str(mark.kwargs.get("reason")).startswith("got empty parameter set") for mark in item.own_markers):
            self.closed.add(item.nodeid.removesuffix(item.name) + item.name.partition("[")[0])

    def pytest_collection_finish(self) -> None:
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput[_OUTPUT_KEY] = (self.tests, self.opened, self.closed)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        tests, opened, closed = getattr(node, "workeroutput", {}).get(_OUTPUT_KEY, ((), (), ()))
        self.tests.update(tests)
        self.opened.update(opened)
        self.closed.update(closed)
