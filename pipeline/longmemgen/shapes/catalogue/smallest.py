from longmemgen.shapes.catalogue.largest import Largest


class Smallest(Largest):
    """The thing with the smallest amount, of those that pass the filter."""

    name = "smallest"
    type = "multi-session"
    sign = -1
