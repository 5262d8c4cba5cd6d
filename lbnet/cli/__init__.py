"""The `lbnet` command: one thin module per subcommand."""
