"""Slow, plain solutions that share no code with the product."""

import numpy as np
from scipy import integrate, optimize, signal, special, stats

FAMILIES = ["gamma", "lognormal", "exponential", "normal", "weibull"]


def distribution(family, values, name):
    """Return SciPy's version of a clock."""
    mean, sd = values[f"{name}_mean"], values.get(f"{name}_sd")
    shift = values.get(f"{name}_shift", 0.0)
    family = family.removeprefix("shifted-")
    if family == "exponential":
        return stats.expon(shift, mean)
    if family == "gamma":
        return stats.gamma((mean / sd) ** 2, shift, sd**2 / mean)
    if family == "normal":
        return stats.truncnorm(-mean / sd, np.inf, mean + shift, sd)
    if family == "lognormal":
        return stats.lognorm(
            np.sqrt(np.log1p((sd / mean) ** 2)), shift, mean**2 / np.hypot(mean, sd)
        )

    def excess(k):
        return special.gamma(1 + 2 / k) / special.gamma(1 + 1 / k) ** 2 - 1 - (sd / mean) ** 2

    k = optimize.brentq(excess, 0.1, 500, xtol=1e-13)
    return stats.weibull_min(k, shift, mean / special.gamma(1 + 1 / k))


def cyton_on_a_lattice(family, values, times, last, step=1 / 256):
    """Return the cyton model's live and dead counts (time, generation) by discrete convolution."""
    age = np.arange(0, max(times) + 2 * step, step)
    at = np.rint(np.array(times) / step).astype(int)

    def endings(prefix, share):
        division, death = (distribution(family, values, prefix + n) for n in ("division", "death"))
        divides = share * np.diff(division.cdf(np.append(0, age + step / 2))) * death.sf(age)
        alive = (1 - share * division.cdf(age)) * death.sf(age)
        return divides, alive, 1 - alive - (np.cumsum(divides) - divides / 2)

    divides, alive, died = endings("first_", values["p_first_progress"])
    counts = np.zeros((2, len(times), last + 1))
    counts[:, :, 0] = alive[at], died[at]
    born = 2 * divides
    divides, alive, died = endings("", values["p_progress"])
    alive[0] /= 2
    for generation in range(1, 60):
        for status, kernel in enumerate((alive, died)):
            counts[status, :, min(generation, last)] += signal.fftconvolve(born, kernel)[at]
        born = 2 * signal.fftconvolve(born, divides)[: len(age)]
        if born.sum() < 1e-9:
            break
    return values["founders"] * counts


def cyton2_by_quadrature(family, values, time, last):
    """Return Cyton2's live counts at one time, by adaptive quadrature over probability."""
    first, destiny, death = (
        distribution(family, values, name) for name in ("first_division", "destiny", "death")
    )
    reached = [1.0]
    for wait in np.arange(0, time, values["cycle"]):
        top = first.cdf(time - wait)
        found = integrate.tanhsinh(
            lambda u, w=wait: destiny.sf(first.ppf(u) + w), 0, top, atol=1e-13
        )
        reached.append(float(found.integral) if top > 0 else 0.0)
    cells = -np.diff(reached + [0.0] * (last + 1)) * 2.0 ** np.arange(len(reached) + last)
    return values["founders"] * death.sf(time) * np.append(cells[:last], cells[last:].sum())
