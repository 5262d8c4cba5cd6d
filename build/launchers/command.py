"""The frozen `lbnet`."""

from lbnet.cli.main import main

main()
