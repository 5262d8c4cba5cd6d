"""`python -m lbnet` is the `lbnet` command."""

from lbnet.cli.main import main

if __name__ == "__main__":
    main()
