"""Public Beam transforms over odd_core. Each is imported, and Beam with it, when first used."""

from typing import TYPE_CHECKING

from odd_core.lazy import lazy_exports

if TYPE_CHECKING:
    from odd_transforms.detect import DetectObjects as DetectObjects
    from odd_transforms.detect import UpdateResults as UpdateResults
    from odd_transforms.duplicates import FindDuplicates as FindDuplicates
    from odd_transforms.duplicates import WriteDuplicates as WriteDuplicates
    from odd_transforms.evaluate import Evaluate as Evaluate
    from odd_transforms.evaluate import MergeTallies as MergeTallies
    from odd_transforms.index import UpdateIndex as UpdateIndex
    from odd_transforms.report import WriteReport as WriteReport
    from odd_transforms.results import ReadResults as ReadResults
    from odd_transforms.sidecars import WriteSidecars as WriteSidecars
    from odd_transforms.train import FindReferences as FindReferences
    from odd_transforms.train import TrainModel as TrainModel

_HOMES = {
    "DetectObjects": "detect",
    "Evaluate": "evaluate",
    "FindDuplicates": "duplicates",
    "FindReferences": "train",
    "MergeTallies": "evaluate",
    "ReadResults": "results",
    "TrainModel": "train",
    "UpdateIndex": "index",
    "UpdateResults": "detect",
    "WriteDuplicates": "duplicates",
    "WriteReport": "report",
    "WriteSidecars": "sidecars",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_exports(__name__, _HOMES)
