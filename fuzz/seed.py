"""Writes small valid inputs to corpus/, for the fuzzers to start from."""

import subprocess
import sys
import tempfile
from pathlib import Path

import h5py  # type: ignore[import-untyped]
import numpy as np

CORPUS = Path(__file__).resolve().parent / "corpus"
TEXTS = {
    "text": [
        "a,b,class\n1,2.5,x\n3,,y\nNA,-1e3,x\n",
        '\ufeffid;"a ""b""";when;y\r\n1;1,5;2020-01-02;no\r\n2;2,5;2020-01-03;yes\r\n',
        "# note\n1\t2\t0\n3\t4\t1\n",
        'colour size y\nred 1 0\n"dark\nblue" 2 1\n',
    ],
    "options": ["auto\noff\n-1", "0.25\n512 MB\n7", "a=1,b=2.5\nbalanced\ntrue"],
}


def seed(target: str, name: str) -> Path:
    (CORPUS / target).mkdir(parents=True, exist_ok=True)
    return CORPUS / target / name


def write_texts() -> None:
    for target, texts in TEXTS.items():
        for number, text in enumerate(texts):
            seed(target, str(number)).write_bytes(text.encode())
    seed("text", "utf16").write_bytes(TEXTS["text"][0].encode("utf-16"))


def write_arrays() -> None:
    x, y = np.arange(12.0).reshape(4, 3), np.array([b"a", b"b"] * 2)
    np.save(seed("numpy", "rows.npy"), x)
    np.save(seed("numpy", "columns.npy"), np.asfortranarray(x, ">i2"))
    np.savez(seed("numpy", "plain.npz"), X=x, y=y.astype(str))
    np.savez_compressed(seed("numpy", "small.npz"), X=x.astype("f2"), y=y == b"a")
    for version in ["earliest", "latest"]:
        for compression in [None, "gzip"]:
            path = seed("hdf5", f"{version}-{compression}.h5")
            with h5py.File(path, "w", libver=version) as file:
                file.create_dataset("features", data=x.T, compression=compression)
                file["labels"] = y.astype(object) if compression else np.arange(4) % 2


def write_stored(command: str, scratch: Path) -> None:
    def rfms(*arguments: str | Path) -> None:
        subprocess.run([command, *arguments], check=True)

    def keep_payload(target: str, file: Path) -> None:
        seed(target, file.stem).write_bytes(file.read_bytes()[16:-4])

    def table(people: int) -> Path:
        path = scratch / f"{people}.csv"
        size = [f"--n-classes={people}", "--n-samples-per-class=12"]
        rfms("synth", path, "--n-features-out=4", *size)
        return path

    people, pair, matcher = table(24), table(2), CORPUS / "matcher.rfms"
    rfms("train", people, "--classifier=matcher", "--model", matcher)
    keep_payload("model", matcher)
    rfms("train", people, "--classifier=lda", "--model", CORPUS / "lda.rfms")
    keep_payload("model", CORPUS / "lda.rfms")
    mixed = scratch / "mixed.csv"
    rows = (f"{'rgb'[n % 3]},{n % 7 or ''},{n % 3}\n" for n in range(30))
    mixed.write_text("colour,size,y\n" + "".join(rows))
    for data, extra in [(pair, "--calibrate"), (mixed, "--classifier=extra-trees")]:
        model = data.with_suffix(".rfms")
        rfms("train", data, "--n-trees=8", "--max-depth=3", extra, "--model", model)
        keep_payload("model", model)
    forests = ["--background", str(people), "--n-trees=2"]
    for name, flags in [("means", []), ("forests", forests)]:
        gallery, template = scratch / name, scratch / f"{name}-template"
        rfms("enrol", matcher, gallery, pair, *flags)
        rfms("export", matcher, gallery, template, "--id=0")
        keep_payload("gallery", gallery)
        keep_payload("gallery", template)


if __name__ == "__main__":
    write_texts()
    write_arrays()
    with tempfile.TemporaryDirectory() as folder:
        write_stored(sys.argv[1], Path(folder))
