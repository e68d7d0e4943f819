"""Tables as the docs hold them, printed a row at a time."""


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---|" + "--:|" * (len(cells) - 1))


def print_table(header, rows):
    heading(*header)
    for cells in rows:
        row(*cells)
