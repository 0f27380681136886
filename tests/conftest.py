import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["gaussian", "binomial", "poisson"])
def family(request):
    return request.param


@pytest.fixture
def public_data():
    """Licensed data sets that are kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not present")
    return folder


@pytest.fixture
def run(capsys):
    """Run the command line, and return its status, standard output and standard error."""
    from sparsegic.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def select_from(run):
    """The result as JSON, or else the message."""

    def select_from(*arguments):
        status, out, err = run("select", *arguments, "--json")
        return json.loads(out) if status == 0 else err

    return select_from
