"""The decision log: what each model answered, and what came of it. It never takes the registry's lock.

schema.py     the tables
blocks.py     how decisions are kept, many to a row, and found by their ids
appending.py  recording, with one commit for the requests that wait together
reading.py    a window of decisions, in batches or by the page
outcomes.py   giving each outcome to its decision
rewriting.py  packing small blocks into large ones, and erasing
tallies.py    the monitor's totals and headline figures
file.py       the log's own file beside a SQLite registry
"""
