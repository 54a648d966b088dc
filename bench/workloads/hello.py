"""Start-up cost alone."""

print("hello")
