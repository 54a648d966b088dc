import numpy as np
from scipy import fft, integrate, linalg, optimize, sparse, stats
from scipy.sparse.linalg import spsolve
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

matrix = np.random.default_rng(1).normal(size=(200, 200))
print(linalg.svdvals(matrix)[:3].round(6), abs(fft.fft2(matrix, workers=2)).max().round(6))
print(
    optimize.minimize(optimize.rosen, [0, 0]).x.round(3), round(integrate.quad(stats.norm.pdf, -1, 1)[0], 9)
)
print(spsolve(sparse.diags([1, 4, 1], [-1, 0, 1], (50, 50), "csr"), np.ones(50))[:3].round(6))

# Past a megabyte, joblib hands the data to its worker processes as a mapped file.
rows, labels = make_classification(8000, 20, random_state=1)
print(cross_val_score(LogisticRegression(), rows, labels, cv=4, n_jobs=2).round(3))
forest = RandomForestClassifier(8, max_depth=4, n_jobs=2, random_state=1).fit(rows, labels)
print(forest.feature_importances_.round(4))
