"""From matches to verified poses. The stages are one kernel, so that threads do not queue for the GIL between them."""

import numpy as np

from odd_core.detection.candidates import Candidates, fit_candidates
from odd_core.detection.effort import Budget
from odd_core.detection.hough import Votes, cast_votes, find_peaks
from odd_core.detection.model import Model, Views
from odd_core.detection.scene import Scene
from odd_core.detection.screening import Screening, screen
from odd_core.detection.templates import Template
from odd_core.features.colour import Colours
from odd_core.features.pyramid import Pyramid
from odd_core.geometry.graph import vote_weights
from odd_core.geometry.matches import Matches
from odd_core.kernels import kernel


def hypothesise(model: Model, scene: Scene, matches: Matches, budget: Budget) -> tuple[Votes, Candidates, Screening]:
    """Graph matching, Hough voting, a pose for each peak, and its verification."""
    tables = model.views, model.templates, model.nodes.on_backdrop
    return _hypothesise(*tables, scene.pyramid, scene.colours, matches, float(budget.lowest_peak), budget.candidates)


@kernel
def _hypothesise(
    views: Views,
    templates: Template,
    on_backdrop: np.ndarray,
    pyramid: Pyramid,
    colours: Colours,
    matches: Matches,
    lowest_peak: float,
    budget: int,
) -> tuple[Votes, Candidates, Screening]:
    votes = cast_votes(matches, vote_weights(matches), templates.size)
    peaks = find_peaks(votes, matches.views)
    seeds = peaks.seeds[peaks.heights >= lowest_peak]
    candidates = fit_candidates(matches, votes, seeds, templates.size, views.objects, on_backdrop, budget)
    return votes, candidates, screen(pyramid, colours, views, templates, candidates)
