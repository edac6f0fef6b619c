"""The parsers behind `generic.py`. They know no word themselves: words come from libraries and a language's file."""
