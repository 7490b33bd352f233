"""The time of the shipped build, beside release 0.2.0's."""

import shutil
import subprocess
from pathlib import Path

from .bench import ROOT, Bench, MissingData
from .measure import Run, run
from .release import COMMIT, VERSION
from .report import Table, at_most, duration, say


def clean_build(bench: Bench, source: Path) -> Run:
    manifest, target = ("--locked", "--manifest-path", source / "Cargo.toml"), bench.scratch / "target"
    run("cargo", "fetch", *manifest)
    # An empty wrapper turns off any compiler cache.
    cargo = "env", "RUSTC_WRAPPER=", "CARGO_INCREMENTAL=0", "cargo"
    built = run(*cargo, "build", "--release", "--offline", *manifest, "--target-dir", target)
    shutil.rmtree(target)
    return built


def released_source(bench: Bench) -> Path:
    archive, folder = bench.scratch / "release.tar", bench.scratch / "release"
    if subprocess.run(["git", "-C", ROOT, "archive", "-o", archive, COMMIT], capture_output=True).returncode:
        raise MissingData(f"commit {COMMIT}")
    folder.mkdir()
    run("tar", "-xf", archive, "-C", folder)
    return folder


def shipped_build(bench: Bench) -> None:
    if bench.quick:
        say("Skipped `shipped_build`: it has no quick form.")
        return
    sources = {VERSION: released_source(bench), "This one": ROOT}
    table = Table(
        "The shipped build",
        "`cargo build --release --locked` into an empty folder, once each, after the crates are downloaded.",
        *("Release", "Time", "Processor time"),
    )
    builds = []
    for name, source in sources.items():
        builds.append(built := clean_build(bench, source))
        table.row(name, duration(built.seconds), duration(built.processor_seconds))
    old, new = builds
    share = at_most(new.seconds / old.seconds, 0.6)
    table.row("Share", share, f"{new.processor_seconds / old.processor_seconds:.2f}")


PARTS = (shipped_build,)
