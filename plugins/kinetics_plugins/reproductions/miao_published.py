"""Figures from Miao and colleagues (2012).

"Evaluation of Multitype Mathematical Models for CFSE-Labeling Experiment Data".
"""

Errors = tuple[float, float, float, float]

#: Tables 1 and 2: average relative errors (%) of the times to first division, division, first
#: death and death. Each model has a row for each of the five ranges, and then one for them all.
ERRORS: dict[int, dict[str, list[Errors]]] = {
    1: {
        "branching-3": [
            (7.73, 4.26, 0.56, 21.9),
            (9.06, 5.58, 0.69, 27.6),
            (7.76, 6.93, 0.67, 39.7),
            (7.66, 7.71, 0.59, 49.8),
            (7.52, 18.2, 1.03, 84.6),
            (7.95, 8.53, 0.71, 44.7),
        ],
        "branching-2": [
            (8.20, 18.6, 24.4, 131),
            (7.75, 23.0, 24.6, 101),
            (9.42, 34.9, 24.1, 195),
            (12.1, 30.3, 23.4, 194),
            (22.7, 64.1, 21.3, 206),
            (12.3, 34.2, 23.5, 166),
        ],
        "cyton": [
            (6.24, 26.4, 29.0, 59.2),
            (8.59, 26.2, 25.5, 64.9),
            (12.9, 29.7, 19.9, 79.8),
            (19.5, 27.6, 19.0, 80.0),
            (24.2, 42.2, 27.1, 103),
            (14.3, 30.4, 24.1, 77.4),
        ],
        "birth-death": [
            (527, 406, 1.92e10, 5.65e11),
            (556, 427, 1.00e10, 3.76e11),
            (629, 485, 2.44e10, 5.62e11),
            (694, 474, 2.07e10, 2.40e11),
            (899, 640, 5.27e10, 1.03e12),
            (661, 486, 2.54e10, 9.86e11),
        ],
        "smith-martin": [
            (321, 155, 1.68e16, 4.82e15),
            (297, 168, 1.30e16, 1.38e15),
            (315, 178, 5.52e16, 1.04e15),
            (352, 171, 1.37e16, 2.25e15),
            (406, 227, 7.34e16, 7.22e15),
            (338, 180, 3.44e16, 3.34e15),
        ],
    },
    2: {
        "branching-3": [
            (57.0, 17.6, 14.9, 54.4),
            (59.9, 15.5, 7.80, 53.0),
            (62.0, 22.4, 11.6, 54.7),
            (62.9, 19.2, 14.9, 60.7),
            (61.5, 40.2, 50.8, 91.4),
            (60.7, 23.0, 20.0, 62.8),
        ],
        "branching-2": [
            (25.0, 15.1, 85.7, 40.7),
            (26.3, 17.9, 78.4, 41.8),
            (34.8, 28.6, 174, 59.0),
            (32.8, 44.7, 118, 55.7),
            (39.4, 83.7, 94.1, 200),
            (31.6, 38.0, 110, 79.4),
        ],
        "cyton": [
            (73.1, 24.8, 12.9, 57.0),
            (73.4, 27.6, 12.0, 59.6),
            (72.3, 31.5, 13.6, 54.2),
            (72.9, 42.8, 12.5, 55.3),
            (68.0, 60.1, 19.0, 67.7),
            (71.9, 37.4, 14.0, 58.8),
        ],
        "birth-death": [
            (8.40, 66.5, 1.66e11, 71.0),
            (4.10, 59.9, 7.61e10, 72.9),
            (13.4, 71.2, 4.30e10, 69.5),
            (9.80, 66.5, 7.01e10, 70.0),
            (22.4, 80.3, 4.44e10, 6.46e7),
            (11.6, 68.9, 7.99e10, 1.29e7),
        ],
        "smith-martin": [
            (10.6, 60.8, 2.34e16, 7.13e9),
            (12.9, 63.0, 3.90e16, 72.0),
            (13.9, 60.1, 1.50e16, 2.01e12),
            (15.6, 61.4, 1.33e16, 6.46e7),
            (26.7, 74.5, 2.29e16, 1.46e9),
            (16.0, 64.0, 2.27e16, 4.04e11),
        ],
    },
}
#: Section 3.3: branching-3's error (%) in the time to death at ±50%, once dead cells are counted.
DEATH_ERROR_WITH_DEAD = 8.9


def _timers(*pairs: tuple[float, float]) -> dict[str, float]:
    names = ("first_division", "division", "first_death", "death")
    means = {f"{name}_mean": mean for name, (mean, _) in zip(names, pairs)}
    return means | {f"{name}_sd": variance**0.5 for name, (_, variance) in zip(names, pairs)}


def _branching(dying: float, dividing: float, p_divide: float) -> dict[str, float]:
    total = dying + dividing
    return {"founders": total, "p_first_divide": dividing / total, "p_divide": p_divide}


#: Table 4: estimates for human T cells under PHA. It gives each time as a mean and a variance.
ESTIMATES: dict[str, dict[str, dict[str, float]]] = {
    "CD4": {
        "branching-2": _branching(7.99e5, 9.17e4, 0.313)
        | _timers((41.7, 52.8), (19.3, 19.2), (25.5, 3.52e3), (74.7, 689)),
        "cyton": {"founders": 6.75e5, "p_first_progress": 0.739, "p_progress": 0.616}
        | _timers((48.6, 77.5), (18.8, 17.3), (36.4, 1.23e3), (80.9, 702)),
    },
    "CD8": {
        "branching-2": _branching(8.63e5, 7.92e4, 0.196)
        | _timers((24.4, 0.246), (15.1, 0.839), (34.1, 5.26e3), (88.3, 638)),
        "cyton": {"founders": 7.95e5, "p_first_progress": 0.609, "p_progress": 0.78}
        | _timers((29.0, 1.97), (16.0, 4.6), (52.0, 4.01e3), (47.3, 105)),
    },
}
