"""What a table's columns are: inferred in training, and applied to later tables.

In training     inferring (or previewing) runs roles, drafting with target and leaks, and then finishing
Later tables    encoding runs applying with evidence, or for a few JSON rows direct; refit reads a version's own table
"""
