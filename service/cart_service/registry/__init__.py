"""Everything that is stored, behind functions that return frozen records. The only package that speaks SQL."""
