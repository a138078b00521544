"""The formats that `odd export` writes. Each streams its rows."""
