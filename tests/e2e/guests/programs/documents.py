import hashlib
from pathlib import Path

import matplotlib.pyplot as plt
import openpyxl
from openpyxl.drawing.image import Image as Picture
from PIL import Image, ImageDraw, ImageFilter

plt.rcParams["svg.hashsalt"] = "fixed"
plt.plot([1, 4, 9], label=r"$x^2$")
plt.legend()
plt.savefig("chart.png")
plt.savefig("chart.svg", metadata={"Date": None})
plt.savefig("chart.pdf", metadata={"CreationDate": None})

image = Image.open("chart.png").convert("RGB").filter(ImageFilter.GaussianBlur(2))
ImageDraw.Draw(image).text((5, 5), "blurred")
for ending in ["jpg", "gif", "tiff"]:
    image.save(f"chart.{ending}")
for path in sorted(Path().glob("chart.*")):
    print(path, hashlib.sha256(path.read_bytes()).hexdigest())

book = openpyxl.Workbook()
for number in range(500):
    book.active.append([number, f"東京 {number}", f"=A{number + 1}*2"])
book.active.add_image(Picture("chart.png"), "E1")
book.save("book.xlsx")
print(list(openpyxl.load_workbook("book.xlsx", read_only=True).active.values)[-2:])
