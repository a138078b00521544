"""`odd review`: the report as a page that stores marks, served on this machine."""
