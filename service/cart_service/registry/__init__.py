"""Everything that is stored, behind functions that return frozen records. The only package that speaks SQL.

The database    database, schema, values, queries, records; migration, backup, copying, space
Large values    blobs, and what is kept in them: datasets, artifacts, parts
Models          models, versions, steps, evaluations, purging
Aliases         aliases (the gate), targets, moves, compatibility; policies, proposals, approvals, approvers
Work            jobs, queue, workers
Access          keys, scopes, sessions
The audit log   audit, verification, consistency
Decisions       decisions/
"""
