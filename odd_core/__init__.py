"""The methods of odd, without Beam.

>>> from odd_core import Detector, train_model
>>> detector = Detector(train_model("references"))
>>> detector.detect("shelf.jpg")
"""

from typing import TYPE_CHECKING

from odd_core.lazy import lazy_exports

if TYPE_CHECKING:
    from odd_core.detection.catalogue import Catalogue as Catalogue
    from odd_core.detection.detector import Detector as Detector
    from odd_core.detection.model import Model as Model
    from odd_core.detection.types import Detection as Detection
    from odd_core.detection.types import DetectSettings as DetectSettings
    from odd_core.detection.types import Effort as Effort
    from odd_core.detection.types import Method as Method
    from odd_core.detection.types import ObjectInfo as ObjectInfo
    from odd_core.detection.types import Reference as Reference
    from odd_core.detection.video import examine_video as examine_video
    from odd_core.duplicates.groups import find_duplicates as find_duplicates
    from odd_core.duplicates.types import Group as Group
    from odd_core.enrolment import train_model as train_model
    from odd_core.errors import OddError as OddError
    from odd_core.evaluation.judge import Judge as Judge
    from odd_core.evaluation.labels import read_labels as read_labels
    from odd_core.evaluation.truth import Truth as Truth
    from odd_core.retrieval.indexing.index import Index as Index
    from odd_core.retrieval.searching.hit import Hit as Hit
    from odd_core.retrieval.searching.searcher import Searcher as Searcher
    from odd_core.retrieval.searching.searcher import SearchSettings as SearchSettings
    from odd_core.storage.listing import Selection as Selection
    from odd_core.storage.references import ReferenceFile as ReferenceFile
    from odd_core.storage.results import Results as Results
    from odd_core.storage.results import Row as Row
    from odd_core.storage.results.corrected import CorrectedResults as CorrectedResults
    from odd_core.storage.tagging import Tagging as Tagging

_HOMES = {
    "Catalogue": "detection.catalogue",
    "CorrectedResults": "storage.results.corrected",
    "Detection": "detection.types",
    "Detector": "detection.detector",
    "DetectSettings": "detection.types",
    "Effort": "detection.types",
    "examine_video": "detection.video",
    "find_duplicates": "duplicates.groups",
    "Group": "duplicates.types",
    "Hit": "retrieval.searching.hit",
    "Index": "retrieval.indexing.index",
    "Judge": "evaluation.judge",
    "Method": "detection.types",
    "Model": "detection.model",
    "ObjectInfo": "detection.types",
    "OddError": "errors",
    "read_labels": "evaluation.labels",
    "Reference": "detection.types",
    "ReferenceFile": "storage.references",
    "Results": "storage.results",
    "Row": "storage.results",
    "Searcher": "retrieval.searching.searcher",
    "SearchSettings": "retrieval.searching.searcher",
    "Selection": "storage.listing",
    "Tagging": "storage.tagging",
    "train_model": "enrolment",
    "Truth": "evaluation.truth",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_exports(__name__, _HOMES)
