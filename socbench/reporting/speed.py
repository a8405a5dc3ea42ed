"""Our times beside a peer's, from the same run."""

from socbench.reporting.table import Table
from socbench.tracking.results import Results


def milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{1000 * seconds:,.{2 if seconds < 0.01 else 0}f}"


def speed_table(results: Results) -> Table:
    rows = [
        [
            row["what"],
            row["input"],
            milliseconds(row["seconds"]),
            f"{row['peak_bytes'] / 1e6:,.1f}" if row["peak_bytes"] else "",
            row["peer"],
            milliseconds(row["peer_seconds"]),
            f"{row['seconds'] / row['peer_seconds']:.3g}" if row["peer_seconds"] else "",
        ]
        for row in results.rows("speed")
    ]
    return Table("Speed", ["what", "input", "ms", "peak MB", "peer", "peer's ms", "ours / peer"], rows)
