"""The command lines: each parses, builds a config, runs and prints."""
