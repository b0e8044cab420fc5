"""Runs the scripts on the connection, and in the transaction, that `cart migrate` opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
