from ..bench import Bench


def build(bench: Bench) -> None:
    pass
