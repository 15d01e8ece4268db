"""`python -m ampviz` is the `ampviz` command."""

from ampviz.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
