"""All that a run prints and writes of the comparisons."""

from comparisons.ablation import ablation_table
from comparisons.cubist_race import cubist_summary, cubist_table
from comparisons.firmware import fits_table, race_table
from comparisons.gate_alarms import alarms_table
from comparisons.latency import latency_table
from comparisons.mnist import mnist_table
from comparisons.peers import GRID_SEARCH, OPTUNA, peers_summary, peers_table
from comparisons.piecewise import piecewise_table
from comparisons.scorecard_race import scorecard_table
from comparisons.stock.picture import frontiers_figure
from comparisons.stock.tables import choice_table, credits_table, saving_table, stock_summary
from comparisons.timing import speed_table
from comparisons.your_tables import your_figures, your_tables

from socbench.reporting.axes import png
from socbench.tracking.results import Report


def comparisons_report(results):
    # These run only on request, so whoever asked wants to see them.
    shown = {
        "tables": your_tables(results),
        "stock_saving": saving_table(results),
        "stock_choice": choice_table(results),
        "stock_summary": stock_summary(results),
        "against_grid_search": peers_table(results, GRID_SEARCH),
        "against_grid_search_summary": peers_summary(results, GRID_SEARCH),
        "against_optuna": peers_table(results, OPTUNA),
        "against_optuna_summary": peers_summary(results, OPTUNA),
        "against_cubist": cubist_table(results),
        "against_cubist_summary": cubist_summary(results),
        "against_optbinning": scorecard_table(results),
        "chip_same_forest": race_table(results, same_forest=True),
        "chip_searched": race_table(results, same_forest=False),
        "chip_fits": fits_table(results),
        "piecewise": piecewise_table(results),
        "ablation": ablation_table(results),
        "mnist": mnist_table(results),
        "alarms": alarms_table(results),
        "speed": speed_table(results),
    }
    tables = shown | {"count_against_time": latency_table(results), "stock_credits": credits_table(results)}
    files = {file: content for name, table in tables.items() for file, content in table.files(name).items()}
    files |= {f"{name}.png": png(figure) for name, figure in your_figures(results).items()}
    if frontiers := frontiers_figure(results):
        files["stock_frontiers.png"] = png(frontiers, dpi=150)
    return Report([table.text() for table in shown.values() if table.rows], files)
