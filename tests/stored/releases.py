import json
import tarfile
from pathlib import Path

RELEASES = sorted(path for path in Path(__file__).parent.glob("[0-9]*") if path.is_dir())


def unpacked(release, kind, into):
    """A copy of the stored `study` or `experiment`: its study file and code, beside its folders."""
    with tarfile.open(release / f"{kind}.tar.xz") as archive:
        archive.extractall(into, filter="data")
    return into / kind


def read_json(file):
    return json.loads(file.read_text(encoding="utf-8"))
