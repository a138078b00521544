"""Finding plain, solid objects by the embeddings of a vision transformer, DINOv2-small (Oquab et al., 2023).

This is what `odd train --learned` adds. Only importing `weights` and making a `Network` need the `learned` extra.
"""
