"""Values that cross the sandbox's wall. docs/data.md has the form.

Both sides run these modules (see bundle.py), so they import nothing from the rest of the package, and pandas,
NumPy, Pillow and pyarrow only for a value that needs them."""
