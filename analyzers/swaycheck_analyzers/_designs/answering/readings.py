"""What a user's function or the grader made of a text. A study keeps it, so each is read once."""

import hashlib
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.stored import refuse_newer, write_whole
from swaycheck_analyzers._designs.answering.declaration import Declaration
from swaycheck_analyzers._engine.user_code import resolve
from swaycheck_analyzers._read.answers.declared import FieldSpec, FieldValue
from swaycheck_analyzers._read.dialects.values import decoded

if TYPE_CHECKING:
    from swaycheck_analyzers._engine.metering import Meter

FILE = "answers.json"
FORMAT = 1
_AT_ONCE = 4


class _Stored(msgspec.Struct):
    format: int
    values: dict[str, FieldValue] = {}  # by a hash of the field's table, the grader and the answer


class Readings:
    """Stored readings, and the means to make more."""

    def __init__(
        self, folder: Path | None = None, *, live: Collection[str] | None = None, meter: "Meter | None" = None
    ) -> None:
        """Open the readings of a study's folder, or start with none.

        Args:
            folder: a study's.
            live: the only fields for which code may run or a model be called. None is all of them.
            meter: that of a study which is being run. New readings are then stored in its folder.
        """
        self._file = folder / FILE if folder else None
        self._live, self._meter = live, meter
        self._values = _load(self._file) if self._file and self._file.is_file() else {}
        self.errors: dict[str, str] = {}  # the first that each field's function raised

    def read(
        self, name: str, spec: FieldSpec, texts: Mapping[str, str], declared: Declaration
    ) -> dict[str, FieldValue]:
        """Return a field's value in each text, by its `function` or its `ask`.

        Both `texts` and the result go by what a trace records, such as the raw answer. A later release finds
        that again, however it would then cut the text.
        """
        how = msgspec.json.encode([spec, spec.ask and declared.grader and declared.grader.model])
        keys = {text: hashlib.sha256(how + text.encode(errors="replace")).hexdigest()[:32] for text in texts}
        # Outside a study's own run, nothing shows that a function is still the one whose results were kept.
        is_stale = spec.function is not None and not self._meter
        unread = [text for text, key in keys.items() if is_stale or key not in self._values]
        if unread and (self._live is None or name in self._live):
            try:
                with self._reader(name, spec, declared) as read_each:
                    for text, found in zip(unread, read_each([texts[one] for one in unread]), strict=True):
                        self._values[keys[text]] = spec.value_of(found)
            finally:
                if self._file and self._meter:
                    write_whole(
                        self._file, msgspec.json.encode(_Stored(FORMAT, self._values), order="sorted")
                    )
        return {text: self._values.get(key) for text, key in keys.items()}

    @contextmanager
    def _reader(
        self, name: str, spec: FieldSpec, declared: Declaration
    ) -> Iterator[Callable[[Sequence[str]], Iterator[object]]]:
        if spec.function:
            with importing_from(declared.folder):
                function = declared.functions.get(name) or resolve(spec.function)
                yield partial(map, partial(self._call, name, function))
        else:
            from swaycheck_analyzers._designs.answering.grader import Grader  # loads openai

            assert declared.grader
            pool = ThreadPoolExecutor(_AT_ONCE)
            try:
                yield partial(pool.map, partial(Grader(declared.grader, self._meter).ask, spec))
            finally:
                pool.shutdown(cancel_futures=True)

    def _call(self, name: str, function: Callable[[Any], object], text: str) -> object:
        try:
            return function(decoded(text))
        except (Exception, SystemExit) as error:  # the user's code, on an answer that it did not expect
            self.errors.setdefault(name, f"{type(error).__name__}: {error}"[:200])
            return None


def _load(file: Path) -> dict[str, FieldValue]:
    try:
        content = msgspec.json.decode(file.read_bytes(), type=dict[str, Any])
        refuse_newer(file, content.get("format"), FORMAT)
        return msgspec.convert(content, _Stored).values
    except msgspec.DecodeError as error:
        raise InputError(f"{file}: damaged ({error}). Delete it, and repeat `swaycheck run`.") from error


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Let modules be imported from a folder, and forget them afterwards, as names recur."""
    place, before = folder.resolve(), set(sys.modules)
    sys.path.insert(0, str(place))
    try:
        yield
    finally:
        sys.path.remove(str(place))
        for name in set(sys.modules) - before:
            top = place / name.partition(".")[0]
            if top.is_dir() or top.with_suffix(".py").is_file():
                del sys.modules[name]
