"""Regexes with the syntax and the results of RE2, run by the `regex` package."""
