"""`python -m sbfl_fed_cli` is the `fedrak` command."""

from sbfl_fed_cli.app import main

if __name__ == "__main__":
    main()
