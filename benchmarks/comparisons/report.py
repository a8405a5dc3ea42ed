"""All that a run prints and writes of the comparisons."""

from comparisons.ablation import ablation_table
from comparisons.gate_alarms import alarms_table
from comparisons.latency import latency_table
from comparisons.mnist import mnist_table
from comparisons.peers import peers_table
from comparisons.timing import speed_table
from comparisons.your_tables import your_figures, your_tables

from socbench.reporting.axes import png
from socbench.tracking.results import Report


def comparisons_report(results):
    # These run only on request, so whoever asked wants to see them.
    shown = {
        "tables": your_tables(results),
        "against_paper": peers_table(results, "the paper's method"),
        "against_optuna": peers_table(results, "Optuna"),
        "ablation": ablation_table(results),
        "mnist": mnist_table(results),
        "alarms": alarms_table(results),
        "speed": speed_table(results),
    }
    tables = shown | {"count_against_time": latency_table(results)}
    files = {file: content for name, table in tables.items() for file, content in table.files(name).items()}
    files |= {f"{name}.png": png(figure) for name, figure in your_figures(results).items()}
    return Report([table.text() for table in shown.values() if table.rows], files)
