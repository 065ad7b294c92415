"""A pytest plugin that starts with the long tests, so that parallel workers end together."""

LONGEST_FIRST = ["training", "nodes", "web", "cli"]


def place(item):
    folder = item.path.parent.name
    return LONGEST_FIRST.index(folder) if folder in LONGEST_FIRST else len(LONGEST_FIRST)


def pytest_collection_modifyitems(items):
    items.sort(key=place)
