"""From a file's bytes to a table of cells. `files.py` tells the format, and hands the file to its reader."""
