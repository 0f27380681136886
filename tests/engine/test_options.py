"""Every option is used or refused, and a result's rule gives its prices back."""

import inspect

import numpy as np
import pytest
from scipy import sparse

import sparsegic as sg
from benchmarks.matrix_problems import completion_problem, planted, responses_problem, trace_problem
from examples.own_norm import CosineNorm
from tests.problems import clear_problem


@pytest.fixture
def several(rng):
    return responses_problem(rng, 150, 2 * planted(rng, (10, 5), "low-rank", 2))


@pytest.fixture
def matrices(rng):
    return trace_problem(rng, 200, 2 * planted(rng, (6, 5), "low-rank", 1))


def test_every_function_that_takes_any_keyword_refuses_a_misspelt_one():
    data, public = clear_problem(n=60, p=20), [getattr(sg, name) for name in sg.__all__]
    functions = [f for f in [*public, *vars(sg.diagnostics).values()] if inspect.isfunction(f)]
    open_ended = [
        f for f in functions if any(p.kind == p.VAR_KEYWORD for p in inspect.signature(f).parameters.values())
    ]
    assert len(open_ended) == 10
    for function in open_ended:
        arguments, name = (data.X, data.y, *[0] * (function is sg.effect)), "covariate"
        if function.__name__.startswith("read_"):
            arguments, name = ("absent",), "sample"
        with pytest.raises(sg.InputError, match=f"'{name}'.*'{name}s'") as error:
            function(*arguments, **{name: 0})
        assert isinstance(error.value, TypeError)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: sg.associations(X, y, error_rate=0.1), "error_rate"),
        (lambda X, y: sg.path(X, y, lambdas=[0.1], n_lambdas=5), "n_lambdas"),
        (lambda X, y: sg.path(X, y, structure=CosineNorm(), groups=np.arange(20) // 2), "groups"),
        (lambda X, y: sg.select(X, y, structure=CosineNorm(), screen="holp"), "screen"),
        (lambda X, y: sg.select(X, y, structure=CosineNorm(), n_candidates=100), "n_candidates"),
        (lambda X, y: sg.select(X.reshape(-1, 4, 5), y, structure="low-rank", search="exhaustive"), "exhaustive"),
        (lambda X, y: sg.select(X, X[:, :3] + y[:, None], structure="low-rank", groups=np.arange(20) // 2), "groups"),
        (lambda X, y: sg.select(X, X[:, :3] + y[:, None], structure="low-rank", penalty="mcp"), "mcp"),
        (lambda X, y: sg.select(*sg.Entries.observed(X), transform="log"), "transform"),
        (lambda X, y: sg.diagnostics.certify(X, 2, ridge=1.0), "ridge"),
        (lambda X, y: sg.diagnostics.diagnose(X, y, runs=5), "runs"),
        (lambda X, y: sg.diagnostics.diagnose(X, family="poisson"), "family"),
        (lambda X, y: sg.diagnostics.diagnose(X.reshape(-1, 4, 5), rho=2), "rho"),
        (lambda X, y: sg.on_disk(X, "X"), "name"),
        (lambda X, y: sg.read_plink("absent.bed", by="fid"), "samples"),
        (lambda X, y: sg.select(X, y, family=3), "family"),
        (lambda X, y: sg.select(X, y, family=sg.Family), "not the class"),
        (lambda X, y: sg.select(X, y, criterion=sg.GIC), "not the class"),
        (lambda X, y: sg.select(X, y, criterion=[1]), "criterion"),
        (lambda X, y: sg.select(X, y, error_rate="5%"), "error_rate"),
        (lambda X, y: sg.select(X, y, search="path", lambdas="many"), "lambdas"),
        (lambda X, y: sg.screen(X, y, threshold="high"), "threshold"),
    ],
)
def test_an_option_that_cannot_be_used_is_refused(call, message):
    data = clear_problem(n=100, p=20)
    with pytest.raises(sg.InputError, match=message):
        call(data.X, data.y)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"family": sg.Huber}, {"family": "huber"}),
        ({"criterion": sg.EBIC}, {"criterion": "ebic"}),
        ({"penalty": sg.MCP}, {"penalty": "mcp"}),
        ({"structure": CosineNorm}, {"structure": CosineNorm()}),
        ({"criterion": None}, {}),
    ],
)
def test_a_class_stands_for_its_default_object(given, meant):
    data = clear_problem(n=100, p=20)
    assert sg.select(data.X, data.y, **given).summary() == sg.select(data.X, data.y, **meant).summary()


def test_reduced_rank_takes_its_ranks_from_the_path(several):
    path = sg.path(*several, structure="low-rank", n_lambdas=12)
    for index in (0, 1, 11):
        fit = sg.select(*several, structure="low-rank", search="path", lambdas=path.lambdas[index], threshold=1e-6)
        assert (fit.rank, fit.search) == (path.ranks[index], "path")
    assert sg.select(*several, structure="low-rank", search="path", lambdas=path.lambdas, threshold=1e3).rank == 0
    assert sg.select(*several, structure="low-rank", search="path").rank == 2


def test_only_structures_that_can_follow_the_penalty_compete(several, matrices):
    assert list(sg.select(*several, penalty="mcp").structures) == ["rows", "sparse", "low-rank-rows"]
    assert list(sg.select(*matrices, penalty="mcp").structures) == ["sparse", "rows"]


@pytest.mark.parametrize("name", ["several", "matrices"])
def test_a_rule_gives_its_prices_back_where_structures_compete(name, request, tmp_path):
    X, y = request.getfixturevalue(name)
    X[:4], y[:4] = 5 * X[:4], 5 * y[3::-1]
    (fit := sg.select(X, y)).save(tmp_path / "m.json")
    again = sg.select(X, y, criterion=sg.select(X, y, criterion=sg.load(tmp_path / "m.json").rule).rule)
    assert fit.error_rate == pytest.approx(0.05 / len(fit.structures))
    assert any(rule.multipliers for rule in fit.rule.by_structure.values())
    for other in (again, sg.select(X, y, criterion=fit.rule, structure=fit.structure), fit.rescore()):
        assert (other.error_rate, other.criterion) == (fit.error_rate, pytest.approx(fit.criterion))


def test_a_rule_gives_the_prices_of_a_completion_back(rng):
    X, y = completion_problem(rng, 400, 2 * planted(rng, (25, 20), "low-rank", 1))
    assert sg.select(X, y, criterion=(fit := sg.select(X, y)).rule).criterion == pytest.approx(fit.criterion)


@pytest.mark.parametrize("name", ["gaussian", "poisson"])
def test_frequencies_do_not_let_a_model_saturate_the_distinct_rows(name, rng):
    X = rng.standard_normal((30, 200)) * (rng.random((30, 200)) < 0.6)
    y, options = rng.poisson(np.exp(2 + X[:, 0] / 2)), {"family": name, "frequency": rng.integers(1, 20, 30)}
    fits = [sg.select(stored, y, **options) for stored in (X, np.asfortranarray(X), sparse.csc_array(X))]
    assert fits[0].support.tolist() == fits[1].support.tolist() == fits[2].support.tolist()
    assert len(fits[0].support) < 15
