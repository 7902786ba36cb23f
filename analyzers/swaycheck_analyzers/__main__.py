"""`python -m swaycheck_analyzers`: the same as the `swaycheck` command."""

from swaycheck_analyzers._cli.main import main

if __name__ == "__main__":
    main()
