"""Which label is which class, and which classes have boxes to spare."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from mmdet.datasets import CocoDataset, VOCDataset

from mmdet_anyshot.classes.names import find_names, name_key, quoted
from mmdet_anyshot.errors import AnyShotError


@dataclass(frozen=True)
class ClassSplit:
    """Label ``i`` is ``classes[i]``. ZS-YOLO calls base classes seen, and novel ones unseen."""

    classes: tuple[str, ...]
    novel: tuple[str, ...]

    @cached_property
    def novel_labels(self) -> list[int]:
        novel = set(self.novel)
        return [label for label, name in enumerate(self.classes) if name in novel]

    @cached_property
    def base_labels(self) -> list[int]:
        return sorted(set(range(len(self.classes))).difference(self.novel_labels))

    @property
    def base(self) -> tuple[str, ...]:
        return tuple(self.classes[label] for label in self.base_labels)

    def to_dict(self) -> dict[str, list[str]]:
        return {'base': list(self.base), 'novel': list(self.novel), 'order': list(self.classes)}

    @cached_property
    def as_json(self) -> str:
        return json.dumps(self.to_dict())

    def require_same(self, other_json: str, other_name: str) -> None:
        """Refuse labels or weights that were made for another split than this, the model's."""
        if other_json != self.as_json:
            raise AnyShotError(
                f"The split of {other_name} differs from the model's: "
                f'{ClassSplit.of(json.loads(other_json))._differences(self)}. '
                'Use the same split for both.'
            )

    def _differences(self, other: ClassSplit) -> str:
        """In words, what this split has that ``other`` lacks, and the reverse."""
        parts = []
        for group in ('base', 'novel'):
            mine, theirs = getattr(self, group), getattr(other, group)
            if set(mine) != set(theirs):
                parts.append(
                    f'{group} classes {quoted(n for n in mine if n not in theirs)} against '
                    f'{quoted(n for n in theirs if n not in mine)}'
                )
        return '; '.join(parts) or f'order {quoted(self.classes)} against {quoted(other.classes)}'

    @classmethod
    def of(cls, spec: SplitSpec) -> ClassSplit:
        """A published split by name, ``dict(base=[...], novel=[...])``, or a pair of the two lists.

        Labels run through base and then novel, unless the dict gives an ``order`` of all names.
        """
        if isinstance(spec, ClassSplit):
            return spec
        if isinstance(spec, str):
            if spec not in PUBLISHED:
                raise AnyShotError(
                    f'There is no split named {spec!r}. Choose from {quoted(PUBLISHED)}, or write '
                    'dict(base=[...], novel=[...]).'
                )
            return PUBLISHED[spec]
        if isinstance(spec, Sequence) and len(spec) == 2:
            spec = {'base': spec[0], 'novel': spec[1]}
        if not isinstance(spec, Mapping) or set(spec) - {'order'} != {'base', 'novel'}:
            raise AnyShotError(f'A split is dict(base=[...], novel=[...]), not {spec}.')
        base, novel = _checked_names(spec, 'base'), _checked_names(spec, 'novel')
        if not base:
            raise AnyShotError('The split has no base class. At least one class needs boxes.')
        base_keys = set(map(name_key, base))
        if both := [name for name in novel if name_key(name) in base_keys]:
            raise AnyShotError(
                f'{quoted(both)} is in both the base and the novel list. Keep it in one.'
            )
        order = tuple(spec.get('order', base + novel))
        if sorted(order) != sorted(base + novel):
            raise AnyShotError("The split's order must list each base and novel name once.")
        return cls(order, tuple(name for name in order if name in novel))


type SplitSpec = str | Mapping[str, Sequence[str]] | Sequence[Sequence[str]] | ClassSplit


def _checked_names(spec: Mapping[str, Sequence[str]], group: str) -> tuple[str, ...]:
    names = spec[group]
    if not isinstance(names, list | tuple) or not all(
        isinstance(n, str) and n.strip() for n in names
    ):
        raise AnyShotError(f"The split's {group} must be a list of names, not {names!r}.")
    if repeated := [key for key, count in Counter(map(name_key, names)).items() if count > 1]:
        raise AnyShotError(f"The split's {group} list repeats {quoted(repeated)}. Keep one.")
    return tuple(names)


VOC: tuple[str, ...] = VOCDataset.METAINFO['classes']
COCO: tuple[str, ...] = CocoDataset.METAINFO['classes']


def _among(classes: Sequence[str], names: str) -> tuple[str, ...]:
    return tuple(
        classes[i] for i in sorted(indices[0] for indices in find_names(names.split(), classes))
    )


def _with_novel(classes: tuple[str, ...], novel: str) -> ClassSplit:
    return ClassSplit(classes, _among(classes, novel))


def _with_base(classes: tuple[str, ...], base: str) -> ClassSplit:
    return ClassSplit(classes, tuple(name for name in classes if name not in _among(classes, base)))


_COCO_SEEN_20 = (
    'motorbike bus train boat stop_sign cat horse cow umbrella wine_glass fork knife banana orange '
    'carrot donut sofa remote hair_drier toothbrush'
)
_COCO_SEEN_40 = (
    'person bicycle car aeroplane truck traffic_light bench bird dog sheep elephant giraffe '
    'handbag tie frisbee snowboard sports_ball kite baseball_bat bottle cup spoon apple sandwich '
    'broccoli hot_dog cake chair pottedplant bed diningtable tvmonitor mouse keyboard cell_phone '
    'microwave oven sink book clock'
)
_COCO_SEEN_60 = f'{_COCO_SEEN_20} {_COCO_SEEN_40}'


def _coco_zero_shot(seen: str) -> ClassSplit:
    unseen = _with_base(COCO, _COCO_SEEN_60).novel
    used = {*unseen, *_among(COCO, seen)}
    return ClassSplit(tuple(name for name in COCO if name in used), unseen)


# Published splits keep their data set's usual label order, so stock metrics agree with them.
PUBLISHED = {
    'voc_split1': _with_novel(VOC, 'bird bus cow motorbike sofa'),
    'voc_split2': _with_novel(VOC, 'aeroplane bottle cow horse sofa'),
    'voc_split3': _with_novel(VOC, 'boat cat motorbike sheep sofa'),
    'voc_all_base': _with_novel(VOC, ''),
    'coco_voc_novel': _with_novel(COCO, ' '.join(VOC)),
    'coco_voc_base': _with_base(COCO, ' '.join(VOC)),
    'coco_all_base': _with_novel(COCO, ''),
    'voc_15-5': _with_novel(VOC, 'bus cat chair diningtable motorbike'),
    'voc_10-10-1': _with_base(
        VOC, 'bicycle bird bottle bus chair diningtable dog person pottedplant tvmonitor'
    ),
    'voc_10-10-2': _with_base(
        VOC, 'bird bottle diningtable motorbike person pottedplant sheep sofa train tvmonitor'
    ),
    'voc_10-10-3': _with_base(VOC, 'bicycle bird boat bus car cow dog motorbike person sheep'),
    'voc_5-15-1': _with_base(VOC, 'bicycle bus diningtable dog tvmonitor'),
    'voc_5-15-2': _with_base(VOC, 'boat bottle pottedplant sheep sofa'),
    'coco_20-20': _coco_zero_shot(_COCO_SEEN_20),
    'coco_40-20': _coco_zero_shot(_COCO_SEEN_40),
    'coco_60-20': _coco_zero_shot(_COCO_SEEN_60),
}
