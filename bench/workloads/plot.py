"""A chart saved as a PNG: many imports, fonts and shared libraries."""

import os

import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np

x = np.linspace(0, 12, 2000)
plt.plot(x, np.sin(x) * np.exp(-x / 8))
plt.title("Damped wave")
plt.savefig("wave.png", dpi=100)
print(os.path.getsize("wave.png") > 5000)
