"""Scoring rows of results against labels."""

from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from odd_core.evaluation.judge import Judge
from odd_core.evaluation.summary import summarise
from odd_core.evaluation.tally import Tally
from odd_core.storage.results import Row
from odd_transforms.bounded import require_bounded

_UNLISTED = "unlisted"


class Evaluate(beam.PTransform):
    """From rows, one for each photo, to a single `Evaluation`.

    Only labelled rows are shuffled; the others are counted where they are.

    Args:
        judge: The labels and rules. Pass a PCollection of one `Judge` to read large labels on a worker.
        beta: How many times recall counts as much as precision in F-beta and in the best threshold.
    """

    def __init__(self, judge: Judge | beam.PCollection, beta: float = 1.0) -> None:
        super().__init__()
        self._judge, self._beta = judge, beta

    def expand(self, rows: beam.PCollection) -> beam.PCollection:
        require_bounded(self, rows)
        judges = rows.pipeline | beam.Create([self._judge]) if isinstance(self._judge, Judge) else self._judge
        judge = beam.pvalue.AsSingleton(judges)
        sorted_rows = rows | "Find labels" >> beam.FlatMap(_find_label, judge).with_outputs(_UNLISTED, main="labelled")
        labels = judges | "List labels" >> beam.FlatMap(_list_labels)
        labelled = (
            (labels, sorted_rows.labelled)
            | "Labels and rows" >> beam.Flatten()
            | "Group by label" >> beam.GroupByKey()
            | "Judge labelled" >> beam.Map(_judge_labelled, judge)
            | "Count labelled" >> beam.CombineGlobally(MergeTallies())
        )
        # Each branch is combined first, since the local engine holds whatever enters a Flatten in memory.
        unlisted = sorted_rows[_UNLISTED] | "Count unlisted" >> beam.CombineGlobally(MergeTallies())
        return (
            (labelled, unlisted)
            | "Both tallies" >> beam.Flatten()
            | "Count all" >> beam.CombineGlobally(MergeTallies())
            | "Summarise" >> beam.Map(summarise, judge, self._beta)
        )


class MergeTallies(beam.CombineFn):
    """Adds up `Tally` counts, to the same result in any order and grouping."""

    def create_accumulator(self) -> Tally:
        return Tally()

    def add_input(self, total: Tally, tally: Tally) -> Tally:
        total.merge(tally)
        return total

    def merge_accumulators(self, totals: Iterable[Tally]) -> Tally:
        merged = Tally()
        for total in totals:
            merged.merge(total)
        return merged

    def extract_output(self, total: Tally) -> Tally:
        return total


def _find_label(row: Row, judge: Judge) -> Iterator[Any]:
    number = judge.truth.number_of(row.photo)
    yield beam.pvalue.TaggedOutput(_UNLISTED, judge.unlisted(row)) if number is None else (number, row)


def _list_labels(judge: Judge) -> Iterator[Any]:
    """Give every label a group, so that one which no photo fits is judged too."""
    return ((number, None) for number in range(len(judge.truth.photos)))


def _judge_labelled(group: Any, judge: Judge) -> Tally:
    number, rows = group
    return judge.labelled(number, [row for row in rows if row is not None])
