"""Which objects of different models are the same one, so that marks outlast a renaming.

Each object has a key: the id under which RESULTS first saw it. A new model's objects inherit keys by their references.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from datetime import UTC, datetime

from odd_core.detection.catalogue import Catalogue
from odd_core.io import documents, files
from odd_core.io.filesystem import MissingFileError
from odd_core.storage.results import Results

_FOLDER = "identities"


@dataclass(frozen=True)
class Identities:
    results: Results
    latest_model: str
    _loaded: dict[str, tuple[dict[str, str], dict[str, str]]] = field(default_factory=dict, repr=False, compare=False)

    def key(self, object_id: str, model: str) -> str:
        """The key of what a model, or else the latest one, calls so. Without a model, the id is a key."""
        models = (model, self.latest_model) if model else ()
        return next(filter(None, (self._tables(each)[0].get(object_id) for each in models)), object_id)

    def translate(self, object_id: str, source: str, target: str) -> str:
        """The id that one model's object has in another model, or else in the latest one."""
        key = self.key(object_id, source)
        keys, ids = self._tables(target)
        found = ids.get(key) or self._tables(self.latest_model)[1].get(key, object_id)
        # An object that the model lacks must not pass for another that has taken its id.
        return found if keys.get(found, key) == key else f"{found}@{source}"

    def _tables(self, model: str) -> tuple[dict[str, str], dict[str, str]]:
        """A model's keys by id, and its ids by key."""
        if model not in self._loaded:
            try:
                keys = documents.load(_path(self.results, model))["keys"]
            except MissingFileError:  # Format 1, or a model of the RESULTS that a mark was copied from.
                objects = self.results.objects(model) if model in self.results.models() else ()
                keys = {info.id: info.id for info in objects}
            self._loaded[model] = keys, {key: object_id for object_id, key in keys.items()}
        return self._loaded[model]


def record_identities(results: Results, catalogue: Catalogue) -> None:
    """Give keys to the objects of a model, if it is new to the results."""
    if files.exists(_path(results, catalogue.id)):
        return
    references: defaultdict[str, set[str]] = defaultdict(set)
    for reference in (each for each in catalogue.references if not each.is_marked):
        references[reference.object].add(hashlib.sha256(catalogue.preview(reference.name)).hexdigest()[:16])
    earlier = [documents.load(_path(results, model)) for model in documents.names(files.join(results.folder, _FOLDER))]
    known = {
        key: (object_id, set(document["references"][object_id]))
        for document in sorted(earlier, key=lambda document: document["time"])
        for object_id, key in document["keys"].items()
    }
    inherited = _inherited_keys(references, known)
    keys = {name: inherited.get(name, f"{name}@{catalogue.id}" if name in known else name) for name in references}
    listed = {name: sorted(hashes) for name, hashes in references.items()}
    document = {"time": datetime.now(UTC).isoformat(), "keys": keys, "references": listed}
    documents.save(_path(results, catalogue.id), document)


def _inherited_keys(references: Mapping[str, Set[str]], known: Mapping[str, tuple[str, Set[str]]]) -> dict[str, str]:
    """Pair objects with keys: by id and a shared reference, then by most of the references, then by id alone.

    Args:
        references: The hashes of each object's references.
        known: The id and references that each key last had.
    """
    users = defaultdict(list)
    for name, hashes in references.items():
        for reference in hashes:
            users[reference].append(name)
    pairs = []
    for key, (last_name, hashes) in known.items():
        shared = Counter(name for reference in hashes for name in users[reference])
        pairs += [(1, -count, name, key) for name, count in shared.items() if 2 * count > len(hashes)]
        if last_name in references:
            pairs.append((0 if shared[last_name] else 2, -shared[last_name], last_name, key))
    keys, taken = dict[str, str](), set()
    for *_, name, key in sorted(pairs):
        if name not in keys and key not in taken:
            keys[name] = key
            taken.add(key)
    return keys


def _path(results: Results, model: str) -> str:
    return files.join(results.folder, _FOLDER, f"{model}.json")
