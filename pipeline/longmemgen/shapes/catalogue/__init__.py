"""One file for each shape. A file here is all that it takes to add one."""
