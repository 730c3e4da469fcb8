"""How every benchmark reports: a table for people, then one line of JSON."""

import json


def report(rows, sideways=False, **summary):
    """`rows` maps a row's name to its figures; `summary` leads the JSON.

    With `sideways`, for many figures, each row is printed as a column.
    """
    columns = list(dict.fromkeys(column for figures in rows.values() for column in figures))
    table = [["", *columns]]
    table += [[name, *(str(row.get(key, "")) for key in columns)] for name, row in rows.items()]
    table = list(zip(*table, strict=True)) if sideways else table
    widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
    for name, *cells in table:
        figures = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        print(name.ljust(widths[0]), *figures, sep="  ")
    print(json.dumps({**summary, "rows": rows}))
