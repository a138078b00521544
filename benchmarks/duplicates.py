"""Measures `odd duplicates`, and prints the tables of docs/performance.md.

python benchmarks/duplicates.py quality WORK
python benchmarks/duplicates.py originals WORK
python benchmarks/duplicates.py look-alikes WORK
python benchmarks/duplicates.py scale WORK      # uses the collections and indexes of search.py, if WORK has them
"""

import argparse
import json
from collections import Counter
from itertools import combinations
from pathlib import Path

from collages import PART, make_collection
from duplicate_edits import EDITS, EXPORTS, OVERLAYS
from duplicate_look_alikes import LOOK_ALIKES
from measuring import SHARED_PHOTOS, Measured, odd
from PIL import Image, ImageOps

PHOTOS = SHARED_PHOTOS.resolve()  # As an index spells it.


def quality(work: Path) -> None:
    """Edit some real photos, put overlays on others, and group them all in one index together with ukbench."""
    photos = sorted((PHOTOS / "unrelated" / "photos").iterdir())
    # The constants were chosen on photos[::5], which are left out here.
    sources, others = photos[1::5], [photo for number, photo in enumerate(photos) if number % 5 > 1]
    made = work / "edited"
    made.mkdir(parents=True, exist_ok=True)
    for photo in sources:
        for name, edit in EDITS.items():
            edit(Image.open(photo).convert("RGB")).save(made / f"{photo.stem} {name}.jpg", quality=88)
    for number, photo in enumerate(others):
        name, overlay = list(OVERLAYS.items())[number % len(OVERLAYS)]
        overlay(Image.open(photo).convert("RGB").resize((640, 480))).save(made / f"{photo.stem} {name}.jpg", quality=88)
    odd("index", *sources, made, PHOTOS / "ukbench" / "photos", "--index", work / "edited-index")
    _, groups = run(work / "edited-index", work)

    copies = [group for group in groups if group["kind"] == "copy"]
    with_original = [group for group in copies if set(group["photos"]) & set(map(str, sources))]
    found = Counter(Path(photo).stem.partition(" ")[2] for group in with_original for photo in group["photos"])
    print(f"| Edit | In its original's `copy` group, of {len(sources)} |\n|---|---|")
    for name in EDITS:
        print(f"| {name} | {found[name]} |")
    kept = Counter(Path(group["keep"]).stem.partition(" ")[2] or "the original" for group in with_original)
    print(f"\nSuggested to keep: {dict(kept.most_common())}")
    mixed = sum(len(set(map(subject, group["photos"]))) > 1 for group in groups)
    print(f"Groups that mix subjects: {mixed} of {len(groups)}, with {len(others)} photos that share overlays")
    shots = Counter(
        group["kind"] for group in groups for pair in combinations(group["photos"], 2) if "ukbench" in pair[0]
    )
    print(f"Pairs of ukbench shots, of 240: {dict(shots)}")


def originals(work: Path) -> None:
    """Pair photos that no constant was chosen on with one export each, without EXIF, and see which is kept."""
    made, pairs = work / "exported", {}
    made.mkdir(parents=True, exist_ok=True)
    sets = {"covers": 5, "tabletop": 6, "toys": 5, "drinks": 12, "hard/cartons": 5}
    photos = [photo for name, step in sets.items() for photo in sorted((PHOTOS / name / "photos").iterdir())[4::step]]
    for number, photo in enumerate(photos):
        name, (edit, suffix, options) = list(EXPORTS.items())[number % len(EXPORTS)]
        pairs[photo] = name, made / f"{number}{suffix}"
        edit(Image.open(photo).convert("RGB")).save(pairs[photo][1], **options)
    odd("index", *photos, made, "--index", work / "exported-index")
    kept = {
        frozenset(group["photos"]): group["keep"]
        for group in run(work / "exported-index", work)[1]
        if group["kind"] == "copy"
    }
    print("| Export | Pairs | Found as a `copy` | Original kept |\n|---|---|---|---|")
    for name in EXPORTS:
        own = {
            str(photo): kept.get(frozenset(map(str, (photo, export))))
            for photo, (kind, export) in pairs.items()
            if kind == name
        }
        print(f"| {name} | {len(own)} | {sum(map(bool, own.values()))} | {sum(a == b for a, b in own.items())} |")


def look_alikes(work: Path) -> None:
    """Give each picture a look-alike and a true copy, both shrunk and saved alike."""
    made, kinds = work / "look-alikes", {}
    made.mkdir(parents=True, exist_ok=True)
    photos = [photo for number, photo in enumerate(sorted((PHOTOS / "unrelated" / "photos").iterdir())) if number % 5]
    for number, photo in enumerate(photos):
        kinds[number], (make, factor) = list(LOOK_ALIKES.items())[number % len(LOOK_ALIKES)]
        first, second = make(ImageOps.contain(Image.open(photo).convert("RGB"), (640, 640)), number + number // 6)
        first.save(made / f"{number} original.jpg", quality=90)
        ImageOps.scale(second, factor).save(made / f"{number} other.jpg", quality=90 if factor == 1 else 80)
        ImageOps.scale(Image.open(made / f"{number} original.jpg"), factor).save(
            made / f"{number} copy.jpg", quality=80
        )
    odd("index", made, "--index", work / "look-alikes-index")
    counts: Counter[tuple[str, str]] = Counter()
    for group in run(work / "look-alikes-index", work)[1]:
        spare = {Path(member["photo"]).stem.split()[1]: member["spare"] for member in group["members"]}
        if group["kind"] == "copy":
            kind, is_wrong = kinds[int(subject(group["keep"]))], "other" in spare
            kept_other = group["keep"].endswith("other.jpg")
            counts[kind, "found"] += {"original", "copy"} <= spare.keys()
            counts[kind, "wrong"] += is_wrong
            counts[kind, "lost"] += any(spare.values()) if kept_other else is_wrong and spare["other"]
    print("| Look-alike | Pictures | True copy found | Look-alike called a `copy` | And spare |\n|---|---|---|---|---|")
    for kind, total in Counter(kinds.values()).items():
        print(f"| {kind} | {total} | {counts[kind, 'found']} | {counts[kind, 'wrong']} | {counts[kind, 'lost']} |")


def subject(photo: str) -> str:
    stem = Path(photo).stem
    return str(int(stem) // 4) if "ukbench" in photo else stem.partition(" ")[0]


def scale(work: Path) -> None:
    print(
        "| Photos | Seconds | Core-seconds | Peak MB | Planted copies found | Other `copy` groups |\n"
        + "|---" * 6
        + "|"
    )
    for count in 2000, 20_000:
        planted, index = make_collection(work / "photos", count)["copy"], work / f"index-{count}"
        if not index.exists():
            odd("index", *(work / "photos" / str(part) for part in range(count // PART)), "--index", index)
        measured, groups = run(index, work)
        copies = [set(group["photos"]) for group in groups if group["kind"] == "copy"]
        found = sum(any({photo, *edited} <= group for group in copies) for photo, edited in planted.items())
        cost = f"{measured.seconds:.0f} | {measured.core_seconds:.0f} | {measured.peak_mb:.0f}"
        print(f"| {count:,} | {cost} | {found} of {len(planted)} | {len(copies) - found} |", flush=True)


def run(index: Path, work: Path) -> tuple[Measured, list[dict]]:
    measured = odd("duplicates", "--index", index, "--json", "--out", work / f"duplicates-{index.name}")
    return measured, [json.loads(line) for line in measured.stdout.splitlines()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = {"quality": quality, "originals": originals, "look-alikes": look_alikes, "scale": scale}
    parser.add_argument("part", choices=parts)
    parser.add_argument("work", type=Path, help="a folder for the pictures and indexes")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.work.resolve())
