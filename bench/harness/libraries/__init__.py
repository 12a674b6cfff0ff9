"""The libraries that the search suite compares with, behind one interface."""
