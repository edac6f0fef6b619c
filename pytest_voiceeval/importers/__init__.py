"""Others' formats, converted into scenarios and runs of ours."""
