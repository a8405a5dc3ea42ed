"""The pinned cases, and what collection found of their tests. Under xdist the workers collect, and send it on."""

from collections.abc import Generator
from typing import Any

import pytest

from socbench.errors import InputError
from socbench.plugin.keys import Keys, plain_id
from socbench.plugin.paths import baseline_path, baseline_paths
from socbench.tracking.baseline import read_baseline
from socbench.tracking.cases import Case

_OUTPUT_KEY = "socbench"


class Survey:
    def __init__(self, config: pytest.Config) -> None:
        self.config, self.keys = config, Keys(config)
        self.pinned: dict[str, Case] = {}
        self.own: set[str] = set()  # the keys in the project's baseline, as against the packaged one
        self.unreadable: Exception | None = None
        try:
            # Read once, so that what another run pins meanwhile is not taken for deleted.
            baselines = {path: read_baseline(path) for path in baseline_paths(config)}
            self.pinned = {key: case for cases in baselines.values() for key, case in cases.items()}
            self.own = set(baselines[baseline_path(config)])
        except (InputError, OSError) as error:
            # The file may be another tool's. If it is ours, every test that needs it says what is wrong.
            self.unreadable = error
        self.by_node = self.keys.by_node(self.pinned)
        self.tests: set[str] = set()  # those that use the gate or have a pinned case, selected or not
        self.collected_files: set[str] = set()
        self.uncollected: set[str] = set()  # the classes and functions in them whose tests are not known
        self.plugins: set[str] = set()

    def is_tracked(self, nodeid: str) -> bool:
        return nodeid in self.tests or nodeid in self.by_node

    def expected_under(self, nodeid: str) -> set[str]:
        """The keys of its pinned cases, but for those that come from a plugin that is not loaded."""
        return {key for key in self.by_node.get(nodeid, ()) if self.plugins.issuperset(self.pinned[key].plugins)}

    def pytest_plugin_registered(self, plugin: object) -> None:
        self.plugins.add(getattr(plugin, "__name__", type(plugin).__module__))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        if collector.nodeid in self.by_node:
            if not report.passed or not getattr(getattr(collector, "obj", None), "__test__", True):
                self.uncollected.add(collector.nodeid)
            elif isinstance(collector, pytest.File):
                self.collected_files.add(collector.nodeid)
        return report

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if item.nodeid in self.by_node or "soc_gate" in getattr(item, "fixturenames", ()):
            self.tests.add(plain_id(item.nodeid))
        # One skipped test stands in for an empty list of parameters. Its id differs between releases of pytest.
        if any(str(mark.kwargs.get("reason")).startswith("got empty parameter set") for mark in item.own_markers):
            self.uncollected.add(item.nodeid.removesuffix(item.name) + item.name.partition("[")[0])

    def pytest_collection_finish(self) -> None:
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput[_OUTPUT_KEY] = self._findings()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        # A worker that died has sent none.
        for own, sent in zip(self._findings(), getattr(node, "workeroutput", {}).get(_OUTPUT_KEY, ()), strict=False):
            own.update(sent)

    def _findings(self) -> tuple[set[str], ...]:
        return self.tests, self.collected_files, self.uncollected, self.plugins
