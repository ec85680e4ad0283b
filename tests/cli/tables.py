"""What the tests of ridge query share."""

import json

ALL = "GET ALL FROM input"
BATCH_BYTES = 2 << 20
EARLY = 400_000


def late(last, early="5"):
    """A table whose last v, in a later batch than the first, differs from the others."""
    return "k,v\n" + f"1000,{early}\n" * EARLY + f"1,{last}\n"


def column_of(cells, separator=","):
    """A table whose column v has these cells, which | parts, and whose k counts from 0."""
    return f"k{separator}v\n" + "".join(
        f"{k}{separator}{cell}\n" for k, cell in enumerate(cells.split("|"))
    )


class Tables:
    """Runs a query over text or bytes, which it saves as a file or sends through a pipe."""

    def __init__(self, ridge):
        self.ridge = ridge
        self.folder = ridge.folder

    def _source(self, data, name="t.csv", piped=False, **how):
        data = data.encode() if isinstance(data, str) else data
        if piped:
            return "-", {"input": data, **how}
        (self.folder / name).write_bytes(data)
        return name, how

    def text(self, data, query=ALL, *words, **how):
        name, how = self._source(data, **how)
        return self.ridge.compute("query", name, query, *words, **how).decode()

    def objects(self, data, query=ALL, *words, **how):
        lines = self.text(data, query, "--json", *words, **how).splitlines()
        return [json.loads(line) for line in lines]

    def rows(self, *words, **how):
        return [list(row.values()) for row in self.objects(*words, **how)]

    def column(self, *words, **how):
        return [value for (value,) in self.rows(*words, **how)]

    def refuses(self, data, query=ALL, *words, **how):
        name, how = self._source(data, **how)
        return self.ridge.refuses(name, query, *words, command="query", **how)


def typed(values):
    """So that 1, 1.0 and True differ."""
    return [(type(value), value) for value in values]
