"""A version as HTML: the curve, the tree and the tables that the pages and the report share. No Flask in here."""
