from sparsegic.cli import run

run()
