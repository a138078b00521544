"""The methods that the default is compared with."""
