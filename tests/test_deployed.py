"""The drawn pipelines of the exact count, as SQL, as a workbook, and as C in floats and in whole numbers."""

import warnings

import numpy as np
import pytest
from counting.expected_answers import Expected, saved_and_loaded
from counting.export_oracle import run_c
from counting.pipeline_cases import HAZARDS, cases
from counting.pipelines import MODELS, NOT_INSTALLED
from databases import ENGINES, answered
from hypothesis import given, settings
from hypothesis import strategies as st
from spreadsheets import recalculated, scored

from socbench import UnsupportedModelError, to_c, to_sql, to_xlsx
from socbench.counting import c_program
from socbench.errors import DisagreementWarning

pytestmark = [
    pytest.mark.plumbing,
    pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning", "ignore::FutureWarning:sklearn"),
]
DRAWS = [*({"kind": st.just(kind)} for kind in MODELS if kind not in NOT_INSTALLED), *HAZARDS.values()]
# LibreOffice starts once for each.
N_BATCHES = 5
SHEET_ROWS = 30


def drawn(batch, folder):
    """Each case with its saved model and its answers."""
    found = []
    for narrowed in DRAWS[batch::N_BATCHES]:

        @settings(max_examples=max(settings().max_examples // 10, 1))
        @given(cases(**narrowed))
        def draw(case):
            if (model := saved_and_loaded(case, folder / "model.json")) is not None:
                found.append((case, model, Expected.of(case, case.X)))

        draw()
    return found


@pytest.fixture(scope="module", params=range(N_BATCHES))
def batch(request, tmp_path_factory):
    return drawn(request.param, tmp_path_factory.mktemp("drawn"))


def check_shown(expected, model, answers, probabilities):
    """SQL and a workbook show one probability: of two classes the positive one's, and of more the highest."""
    if (shares := expected.shares) is not None:
        shares = shares[:, model.probability.positive] if shares.shape[1] == 2 else shares.max(axis=1)
        probabilities = probabilities.astype(float)
    expected._replace(shares=shares).check(answers.astype(expected.answers.dtype), probabilities)


@pytest.mark.parametrize("engine", ENGINES)
def test_sql(engine, batch, connect):
    for case, model, expected in batch:
        # PostgreSQL makes no number of a truth value.
        numbers = [each.name for each in model.columns if not each.n_codes and case.X[each.name].dtype == bool]
        result = answered(connect(engine), to_sql(model), case.X.astype(dict.fromkeys(numbers, int)))
        check_shown(expected, model, result["prediction"], result.get("probability"))


def test_workbook(batch, tmp_path, monkeypatch):
    monkeypatch.setattr("socbench.exports.workbook.book._SPARE_ROWS", 1)
    written = {}
    for number, (case, model, _) in enumerate(batch):
        try:
            to_xlsx(model, path := tmp_path / f"{number}.xlsx", case.X[:SHEET_ROWS])
            written[path] = case, model
        except UnsupportedModelError as refusal:
            assert "a person can follow" in str(refusal)  # noqa: PT017
    assert len(written) > len(batch) / 2
    for (case, model), sheets in zip(written.values(), recalculated(*written), strict=True):
        rows = scored(sheets, SHEET_ROWS)
        answers, shown = rows["prediction"], rows.filter(like="probability of")
        expected = Expected.of(case, case.X[:SHEET_ROWS])
        check_shown(expected, model, answers, shown.iloc[:, 0] if shown.shape[1] else None)
        assert sheets["One row"][3][:2] == ["prediction", answers[0]]


@pytest.mark.usefixtures("packed")
def test_packed_trees(batch):
    for case, model, expected in batch:
        if "_TREES_" in (source := to_c(model)):
            rows = case.X.astype(object).to_numpy().tolist()
            expected.check(*run_c(source, rows, model.classes_ if model.decision.classes else None))


def agreement(expected, answers, probabilities):
    """Of the answers, as the manual defines it, and of the probabilities to half a percent."""
    truth = expected.answers
    reach = max(np.ptp(truth), 0.01 * abs(truth).max()) if truth.dtype.kind == "f" else None
    agrees = answers == truth if reach is None else abs(answers - truth) <= 0.001 * reach
    if expected.shares is None:
        return agrees[expected.is_clear], np.ones(1)
    return agrees[expected.is_clear], (abs(probabilities - expected.shares) < 0.005).all(axis=1)[expected.has_shares]


@pytest.mark.parametrize(("precision", "is_packed"), [("float", False), ("fixed", False), ("fixed", True)])
def test_c_agrees_or_says_that_it_does_not(precision, is_packed, batch, request):
    if is_packed:
        request.getfixturevalue("packed")
    shares = []
    for case, model, expected in batch:
        with warnings.catch_warnings(record=True, action="always", category=DisagreementWarning) as said:
            try:
                source = to_c(model, precision=precision, rows=case.X)
            except UnsupportedModelError as refusal:
                assert "divides one value by another" in str(refusal)  # noqa: PT017
                continue
        classes = model.classes_ if model.decision.classes else None
        found = run_c(source, case.X.astype(object).to_numpy().tolist(), classes)
        if precision == "fixed":
            check_last_bit(model, case.X, found[0])
        agrees, has_its_probabilities = agreement(expected, *found)
        # NumPy's floats add up in another order than the C's, and have a log of their own.
        assert said or (~agrees).sum() <= (precision == "float") * 3
        shares.append([np.mean(each) if len(each) else 1 for each in (agrees, has_its_probabilities)])
    assert (np.quantile(shares, 1 / 3, axis=0) == 1).all()


def check_last_bit(model, X, answers):
    """NumPy's run of the whole numbers, from which the agreement is reported, is the compiled C's."""
    program = c_program(model, "predict", "fixed", X)
    in_numpy = program.whole.calculation.predict_encoded(program.whole.quantized(program.table))
    assert (answers == (in_numpy if model.decision.classes else in_numpy / program.whole.answer_per)).all()
