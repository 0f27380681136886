from sparsegic.cli import main

main()
