"""Readers of users' files, exported by `helpers.data`.

A table is read in three stages: `grids` splits it into cells, `layout` extracts the body,
and `columns` converts each column. For speed, `cell_index` splits a row only on demand, and
`plain_columns` converts the columns that need none of the rules in `columns`.
"""
