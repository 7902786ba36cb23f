"""The baseline file: JSON with a version and a checksum, laid out for a repository."""

import json
import re
from pathlib import Path

import msgspec

from swaycheck._contract.secrets import redact_data
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.stored import refuse_newer
from swaycheck_analyzers._designs.framing.baseline.names import without_private_names
from swaycheck_analyzers._designs.framing.baseline.place import MARK
from swaycheck_analyzers._designs.framing.baseline.record import Baseline
from swaycheck_analyzers._read.files.text import read_text

FORMAT = 1
_NUMBERS = re.compile(r'\[\n[^"{}\[\]]*\]')
_REMEDY = "Restore it, or make it again with `swaycheck diff RUNS --save-baseline FILE`."


def baseline_text(baseline: Baseline) -> str:
    """Return the file's text, which has each list of numbers on one line."""
    plain = json.dumps(msgspec.to_builtins(without_private_names(baseline)), ensure_ascii=False)
    content = {"format": FORMAT, **redact_data(json.loads(plain.encode(errors="replace")))}
    text = json.dumps({"format": FORMAT, MARK: _checksum(content)} | content, indent=2, ensure_ascii=False)
    return _NUMBERS.sub(lambda found: json.dumps(json.loads(found[0])), text) + "\n"


def read_baseline(file: Path) -> Baseline:
    """Return the baseline in a file, or raise InputError if it is not as it was written."""
    text = read_text(file)
    try:
        content = msgspec.convert(json.loads(text), dict[str, object])
        refuse_newer(file, content.get("format"), FORMAT)
        if content.pop(MARK, None) != _checksum(content):
            raise InputError(
                f"{file} was edited since it was written, so its figures are in doubt. {_REMEDY}"
            )
        del content["format"]
        return msgspec.convert(content, Baseline, strict=False)
    except InputError:
        raise
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{file} is a damaged baseline ({error}). {_REMEDY}") from error


def _checksum(content: object) -> str:
    """Hash the values, so that a formatter may change the layout, the keys' order, or 1.0 to 1."""
    return digest(json.loads(json.dumps(content), parse_int=float))
