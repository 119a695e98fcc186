"""When two spellings name the same class."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from mmdet_anyshot.errors import AnyShotError

# VOC, COCO and Darknet spell these classes differently. The first spelling is plain English.
_SYNONYMS = (
    ('airplane', 'aeroplane'),
    ('motorcycle', 'motorbike'),
    ('couch', 'sofa'),
    ('tv monitor', 'tvmonitor', 'tv'),
    ('dining table', 'diningtable'),
    ('potted plant', 'pottedplant'),
    ('hair dryer', 'hair drier'),
)
_SYNONYMS_OF = {name: group for group in _SYNONYMS for name in group}


def name_key(name: str) -> str:
    """The name without what never tells classes apart: case, underscores and stray spaces."""
    return re.sub(r'[\s_]+', ' ', unicodedata.normalize('NFKC', name)).strip().casefold()


def spellings(name: str) -> list[str]:
    """The name's own key, then those of its synonyms."""
    key = name_key(name)
    return [key, *(other for other in _SYNONYMS_OF.get(key, ()) if other != key)]


def phrase(name: str) -> str:
    """The name as plain English words."""
    key = name_key(name)
    return _SYNONYMS_OF.get(key, (key,))[0]


def named_classes(classes: str | Sequence[str]) -> dict[str, str]:
    """Each ``name`` or ``name: description``. In one text, semicolons or else commas part them."""
    if isinstance(classes, str):
        text = unicodedata.normalize('NFKC', classes)
        classes = re.split('[;\n]' if re.search('[;\n]', text) else ',', text)
    parts = (entry.partition(':') for entry in classes if entry.strip())
    return {name.strip(): ' '.join(words.split()) for name, _, words in parts}


def find_names(wanted: Sequence[str], available: Sequence[str]) -> list[list[int]]:
    """For each wanted name, its indices in ``available``. A synonym serves only if it has none."""
    indices = defaultdict(list)
    for index, name in enumerate(available):
        indices[name_key(name)].append(index)
    claimed = {name_key(name) for name in wanted}
    found = []
    for name in wanted:
        own, *others = spellings(name)
        keys = [own, *(other for other in others if other not in claimed)]
        found.append(next((indices[key] for key in keys if key in indices), []))
    return found


def require_names(wanted: Sequence[str], available: Sequence[str], source: str) -> list[list[int]]:
    """Like ``find_names``, but a name that ``source`` lacks is an error."""
    found = find_names(wanted, available)
    missing = [name for name, indices in zip(wanted, found, strict=True) if not indices]
    if missing:
        hints = [hint for name in missing for hint in difflib.get_close_matches(name, available, 1)]
        raise AnyShotError(
            f'{source} has no class named {quoted(missing)}. '
            + (f'Did you mean {quoted(hints)}? ' if hints else '')
            + f'It has {quoted(available)}. Correct the name, or leave the class out.'
        )
    return found


def quoted(names: Iterable[str], most: int = 25) -> str:
    """Names as a message lists them."""
    names = list(names)
    more = f' and {len(names) - most} more' if len(names) > most else ''
    return ', '.join(map(repr, names[:most])) + more or 'none'
