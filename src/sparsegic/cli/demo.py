"""`sparsegic demo`."""

from typing import Annotated

from typer import Option

import sparsegic as sg


def demo(seed: Annotated[int, Option(min=0, help="Another seed gives another table.")] = 0) -> None:
    """Plant a few variables in a simulated wide table, and look for them."""
    problem = sg.simulate(200, 10_000, 6, seed=seed)
    planted = ", ".join(f"x{j} ({problem.coef[j]:.2f})" for j in problem.support)
    print(f"Simulated 200 rows of 10,000 correlated variables.\nPlanted: {planted}\n", flush=True)
    fit = sg.select(problem.X, problem.y)
    false, missed = problem.errors(fit.support)
    print(f"{fit}\n\nFound {len(problem.support) - missed} of the {len(problem.support)} planted, and {false} others.")
