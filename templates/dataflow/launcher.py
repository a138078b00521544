"""The Flex Template's entry point: turns the parameters in metadata.json into an `odd` command line."""

import argparse
import sys

from odd_pipelines.cli.main import main

# For each command: the parameter that holds its input, and those that it needs or may have.
INPUTS = {"train": "references", "tag": "photos", "index": "photos"}
REQUIRED = {"train": ["model"], "tag": ["model", "out"], "index": ["index"]}
OPTIONAL = {
    "train": ["boxes", "exclude", "exif_positions", "learn_from", "learned"],
    "tag": ["exclude", "videos", "min_score", "effort", "only_new", "bucket_sidecars", "parent_tag"],
    "index": ["exclude", "videos"],
}
LISTS = {"photos", "exclude"}
SWITCHES = {"exif_positions", "learned", "videos", "only_new", "bucket_sidecars"}
PARAMETERS = {*INPUTS.values(), *(name for names in [*REQUIRED.values(), *OPTIONAL.values()] for name in names)}


def command_line(arguments: list[str]) -> list[str]:
    """Return odd's arguments. Dataflow passes each parameter as --name=value, among Beam's own options."""
    parser = argparse.ArgumentParser(allow_abbrev=False, argument_default=argparse.SUPPRESS)
    parser.add_argument("--command", required=True, choices=INPUTS)
    for name in sorted(PARAMETERS):
        parser.add_argument(f"--{name}")
    known, beam_arguments = parser.parse_known_args(arguments)
    given = {name: value for name, value in vars(known).items() if value}

    command = given.pop("command")
    needed = [INPUTS[command], *REQUIRED[command]]
    if missing := [name for name in needed if name not in given]:
        parser.error(f"{command} needs the parameters {', '.join(missing)}")
    if stray := sorted(given.keys() - {*needed, *OPTIONAL[command]}):
        parser.error(f"{command} does not take the parameters {', '.join(stray)}")
    if unclear := [name for name in SWITCHES if given.get(name, "true") not in ("true", "false")]:
        parser.error(f"{unclear[0]} must be true or false")

    inputs = _values(INPUTS[command], given.pop(INPUTS[command]))
    options = [option for name, value in given.items() for option in _options(name, value)]
    return [command, *inputs, *options, *beam_arguments]


def _values(name: str, value: str) -> list[str]:
    return [part.strip() for part in value.split(",") if part.strip()] if name in LISTS else [value]


def _options(name: str, value: str) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if name in SWITCHES:
        return [flag] if value == "true" else []
    return [f"{flag}={part}" for part in _values(name, value)]


if __name__ == "__main__":
    main(command_line(sys.argv[1:]))
