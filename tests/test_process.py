"""Living in one process with other code."""

import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from joblib import Parallel, delayed
from threadpoolctl import threadpool_info, threadpool_limits

import sparsegic as sg
from sparsegic._threads import own_threads, parallel_map


def selected(seed):
    data = sg.simulate(150, 9000, 3, seed=seed)
    return sg.select(data.X, data.y).coef.tolist()


def threads_used(_=None):
    """How many threads a pass runs on, and how many BLAS has meanwhile."""
    with own_threads():
        names = parallel_map(lambda _: (threading.get_ident(), np.ones((300, 300)) @ np.ones((300, 300)))[0], range(20))
        return len(set(names)), max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_other_libraries_can_compile_generated_code():
    selected(0)
    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    assert numba.njit(namespace["double"])(4) == 8


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_forks_and_joblib_give_the_same_fits():
    before, expected = threadpool_info(), list(map(selected, range(4)))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(selected, range(4))) == expected
    with multiprocessing.get_context("fork").Pool(2) as forks:
        assert forks.map(selected, range(4)) == expected
    assert Parallel(2)(map(delayed(selected), range(4))) == expected
    assert threadpool_info() == before


def test_limits_on_threads_carry_over():
    with threadpool_limits(1):
        assert threads_used() == (1, 1)
    assert threads_used()[1] == 1
    assert Parallel(-1)(map(delayed(threads_used), range(2))) == [(1, 1)] * 2


def test_heavy_libraries_stay_off_the_main_path():
    script = (
        "import sys, sparsegic as sg, sparsegic.cli; assert 'numpy' not in sys.modules;"
        "d = sg.simulate(50, 60); sg.select(d.X, d.y);"
        "assert not {'sklearn', 'pandas', 'polars', 'scipy.stats', 'scipy.optimize', 'dask'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
