"""How a score is shown to people, on every page and in the terminal."""


def score_in_thousandths(score: float) -> int:
    """Rounded down, so that a score under a threshold never reads as that threshold."""
    nearest = round(score * 1000)
    return nearest - 1 if nearest / 1000 > score else nearest


def format_score(score: float) -> str:
    """For example "0.499"."""
    return f"{score_in_thousandths(score) / 1000:.3f}"
