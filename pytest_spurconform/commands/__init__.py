"""The subcommands of `spurconform`. Each module has `add_arguments(parser)` and `main(arguments)`."""
