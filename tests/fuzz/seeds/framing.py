from pathlib import Path

PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a%22b"\r\nContent-Type: x\r\n\r\n'
BODIES = [
    PART + b"one\r\n--\r\n" + PART + b"\r\n--b--\r\n",
    b"before\r\n--b \r\nContent-Disposition: a; name=x\r\nContent-Transfer-Encoding: base64\r\n\r\n",
    b"\0\0\0\0\2{}",
    b"\0\0\0\0\2{}\0\0\0\0\0\0\0\0\1\0cut",
    b"Zm9v-_8=",
    'a"\\\n\0é€😀'.encode() + b"\xed\xa0\x80\xe2",
    rb'{"a": [0, -1.5e+3, "\u00e9\\", true]}',
]
for number, body in enumerate(BODIES):
    Path(str(number)).write_bytes(b'\2multipart/form-data; a="b;"; boundary=b\n' + body)
