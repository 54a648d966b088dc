"""Many small files: create, stat, read, rename, delete."""

import os
import shutil
import tempfile

root = tempfile.mkdtemp()
for number in range(5000):
    folder = os.path.join(root, str(number % 50))
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, f"{number}.txt"), "w") as file:
        file.write("x" * number)
total = 0
for folder, _, names in os.walk(root):
    for name in names:
        path = os.path.join(folder, name)
        with open(path) as file:
            total += len(file.read()) + os.stat(path).st_size
        os.rename(path, path + ".done")
shutil.rmtree(root)
print(total)
