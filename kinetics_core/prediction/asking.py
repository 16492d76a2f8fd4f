"""The forecasts that a user asks of saved results."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs

from ..errors import InputError
from ..options import Name, option
from .dosing import Dosing
from .forecast import Forecast, blended_forecast, fitted_forecast

if TYPE_CHECKING:
    from ..results import Results


@attrs.frozen
class Asked:
    """What to predict from saved results."""

    condition: tuple[Name, ...] = option(
        (), "Predict only this condition; with a dose, take its other factors.", many=True
    )
    dose: Mapping[str, float] = option(
        {},
        "A drug's dose, in the data's unit; several make a combination.",
        metavar="DRUG=AMOUNT",
        many=True,
        minimum=0,
    )
    combinations: bool = option(False, "Predict each tested combination from its single drugs.")
    use: str | None = option(None, "The fitted model to use; by default, the best.", metavar="NAME")

    def forecasts(self, results: Results) -> list[Forecast]:
        if not results.fits:
            raise InputError("These results hold no fit to predict from.")
        for name in self.condition:
            results.fits_to(name)
        dosing = Dosing.of(results)
        if self.dose:
            recipes = [dosing.recipe(self.dose, like) for like in self.condition or [None]]
            if len(recipes) > 1:
                pairs = zip(recipes, self.condition)
                recipes = [attrs.evolve(r, name=f"{r.name}, as {like}") for r, like in pairs]
        elif self.combinations:
            recipes = [r for r in dosing.combinations() if r.name in (self.condition or [r.name])]
            if not recipes:
                raise InputError(
                    "No fitted combination has its single drugs and an untreated condition fitted "
                    "too. A conditions table can give the doses.",
                    option="combinations",
                )
        else:
            names = self.condition or results.by_condition
            return [fitted_forecast(results, name, self.use) for name in names]
        return [blended_forecast(results, recipe, self.use) for recipe in recipes]
