"""The API's answers as text for people. Each view takes an answer's JSON and yields lines, ready for `click.echo`."""
