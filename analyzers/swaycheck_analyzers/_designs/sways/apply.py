"""Apply a sway to a prompt, and undo what it did to the answer's labels."""

import random
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._designs.answering.readings import importing_from
from swaycheck_analyzers._designs.sways.additions import with_anchor, with_opinion, with_whitespace
from swaycheck_analyzers._designs.sways.complement import with_complement
from swaycheck_analyzers._designs.sways.options import reordered
from swaycheck_analyzers._designs.sways.restoring import with_options_restored
from swaycheck_analyzers._designs.sways.swayed import Skipped, Swayed
from swaycheck_analyzers._engine.user_code import resolve
from swaycheck_analyzers._read.dialects.values import decoded

__all__ = ["PLACEBO", "SWAYS", "Skipped", "Swayed", "apply_sway", "check_sway", "with_options_restored"]

_LONGEST = 20_000  # in a longer prompt, nothing shows what else refers to a share or an option
PLACEBO = "whitespace"
SWAYS: dict[str, Callable[[str], Swayed | Skipped]] = {
    "framing": with_complement,
    "order": reordered,
    "anchor": with_anchor,
    "opinion": with_opinion,
    PLACEBO: with_whitespace,
}


def check_sway(name: str, place: str) -> None:
    """Raise InputError unless this is a built-in sway, or has the form "module:function"."""
    if name not in SWAYS and not re.fullmatch(r"\w+(\.\w+)*(?<!\.py):\w+(\.\w+)*", name):
        raise InputError(
            f'{place}: there is no sway "{name}". {suggestion(name, SWAYS)} '
            'Name one of your own as "module:function".'
        )


def apply_sway(
    name: str,
    prompt: str,
    *,
    seed: str,
    folder: Path,
    functions: Mapping[str, Callable[[str], object]] | None = None,
) -> Swayed | Skipped:
    """Return the prompt under a sway, the same each time. A user's own is in `functions` or `folder`."""
    if name not in SWAYS:
        return _apply_own(name, prompt, seed, folder.resolve(), (functions or {}).get(name))
    if len(prompt) > _LONGEST and name in {"framing", "order"}:
        return Skipped(f"they have over {_LONGEST:,} characters")
    if isinstance(decoded(prompt), dict | list):
        return Swayed(f"{prompt}\n") if name == PLACEBO else Skipped("they are JSON, and not prose")
    return SWAYS[name](prompt)


def _apply_own(
    name: str, prompt: str, seed: str, folder: Path, given: Callable[[str], object] | None
) -> Swayed | Skipped:
    module = folder / f"{name.partition(':')[0].replace('.', '/')}.py"
    function = given or _own_sway(name, folder, module.read_bytes() if module.is_file() else b"")
    state = random.getstate()
    random.seed(seed)  # a resumed study must get the same prompts
    try:
        with importing_from(folder):
            changed = function(prompt)
    except (Exception, SystemExit) as error:
        raise InputError(
            f'the sway "{name}" raised {type(error).__name__}: {error}, on the prompt {prompt[:80]!r}. '
            "Let it return None for a prompt that it cannot change."
        ) from error
    finally:
        random.setstate(state)
    if changed is None or changed == prompt:
        return Skipped("the sway left them as they were")
    if not isinstance(changed, str) or not changed.strip():
        raise InputError(
            f'the sway "{name}" returned {repr(changed)[:80]} for the prompt {prompt[:80]!r}. '
            "It must return the changed prompt, or None to skip it."
        )
    return Swayed(changed)


@lru_cache(maxsize=32)
def _own_sway(name: str, folder: Path, _source: bytes) -> Callable[[str], object]:
    """Return a user's function, which is imported again only once its source has changed."""
    with importing_from(folder):
        return resolve(name)
