"""Finding simple logos and icons by their outlines, where local features are too few. search.py has the steps."""
