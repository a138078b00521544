"""The ways to weigh visual words. The command line imports this, so it imports nothing heavy."""

from enum import StrEnum


class Weights(StrEnum):
    """What a word counts for in a picture's vector."""

    BINARY = "binary"
    FREQUENCY = "frequency"
    TF_IDF = "tf-idf"
