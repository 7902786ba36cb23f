"""`python -m swaycheck_analyzers`: the same as the `swaycheck` command."""

import sys

if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # `-m` put the current folder there, which may be someone else's input
    from swaycheck_analyzers._cli.main import main

    main()
