"""What is compared with what."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.measuring import Job, compare, python

_FITTED = ('bird', 'bus', 'cow', 'motorbike', 'sofa')
_ONE_MORE = 'horse'


@dataclass(frozen=True)
class Settings:
    scratch: Path
    voc: Path
    rounds: int
    photos: int | None

    def listed(self, name: str, usual: int | None) -> list[Path]:
        """The first photos of one of VOC07's lists."""
        root = self.voc / 'VOC2007'
        if not (path := root / 'ImageSets' / 'Main' / f'{name}.txt').is_file():
            sys.exit(f'error: {path} does not exist. Give --voc; docs/data.md says what it holds.')
        stems = path.read_text().split()[: self.photos or usual]
        return [root / 'JPEGImages' / f'{stem}.jpg' for stem in stems]

    def folder_of(self, photos: Sequence[Path], name: str) -> Path:
        (folder := self.scratch / name).mkdir()
        for photo in photos:
            (folder / photo.name).symlink_to(photo)
        return folder


def _anyshot(*words: object) -> Job:
    return python('-c', 'from anyshot_command import main; main()', *words)


def _boxes_of(photo: Path) -> Path:
    return photo.parents[1] / 'Annotations' / f'{photo.stem}.xml'


def start(settings: Settings) -> Iterator[str]:
    sides = {
        'import torch and torchvision': python('-c', 'import torch, torchvision'),
        'anyshot --help': _anyshot('--help'),
        'first detection': _anyshot('detect', 'base', settings.listed('val1k', 1)[0]),
    }
    peer, *ours = sides
    return compare([sides] * settings.rounds, [(side, peer) for side in ours])


def detect(settings: Settings) -> Iterator[str]:
    """Each round takes its own share of the photos, and AP is that of them all."""
    photos, rounds = settings.listed('val1k', None), []
    classes, device, dtype = Job('anyshot_jobs:setting').run()[0]
    files: dict[str, list[Path]] = {'anyshot detect': [], 'OWL-ViT': []}
    for number in range(min(settings.rounds, len(photos))):
        folder = settings.folder_of(share := photos[number :: settings.rounds], f'photos{number}')
        for side, paths in files.items():
            paths.append(settings.scratch / f'{side} {number}.json')
        ours, theirs = (paths[-1] for paths in files.values())
        peer = Path(__file__).with_name('owl_vit.py')
        rounds.append(
            {
                'anyshot detect': _anyshot(
                    'detect', 'base', folder, '--out', ours, '--min-score', 0.01
                ),
                'bare pass': Job('anyshot_jobs:bare_pass', photos=share),
                'OWL-ViT': python(peer, folder, theirs, device, dtype, *classes),
            }
        )
    yield from compare(rounds, [('OWL-ViT', 'anyshot detect'), ('anyshot detect', 'bare pass')])
    boxes = settings.folder_of([_boxes_of(photo) for photo in photos], 'boxes')
    for side, paths in files.items():
        job = Job('anyshot_jobs:ap50', files=paths, photos=photos, boxes=boxes)
        yield f'\n{side}: AP50 {job.run()[0]:.1f} on {len(photos)} photos, {device}, {dtype}.'


def _write_tags(table: Path, photos: Sequence[Path], classes: Sequence[str]) -> None:
    lines = ['image,tags']
    for photo in photos:
        shown = {name.text for name in ElementTree.parse(_boxes_of(photo)).iterfind('object/name')}
        lines.append(f'{photo.name},{";".join(name for name in classes if name in shown)}')
    table.write_text('\n'.join(lines))


def fit(settings: Settings) -> Iterator[str]:
    photos = settings.listed('train4k', 300)
    folder, model = settings.folder_of(photos, 'photos'), settings.scratch / 'model'
    sides = {
        'clear the cache': _anyshot('cache', '--clear'),
        'bare pass': Job('anyshot_jobs:bare_pass', photos=photos),
    }
    for side, classes in (('cold fit', _FITTED), ('warm fit', (*_FITTED, _ONE_MORE))):
        _write_tags(table := settings.scratch / f'{side}.csv', photos, classes)
        sides[side] = _anyshot('fit', folder, '--tags', table, '--out', model, '--overwrite')
    ratios = [('cold fit', 'bare pass'), ('warm fit', 'cold fit')]
    return compare([sides] * settings.rounds, ratios)


def c4(settings: Settings) -> Iterator[str]:
    photos = settings.listed('val1k', 1)
    sides = {
        name: Job('paper_jobs:c4', photos=photos, stock=name == 'stock', scratch=settings.scratch)
        for name in ('stock', 'UniT')
    }
    steps = [('detect', 'detect'), ('boxed step', 'boxed step'), ('boxed step', 'tagged step')]
    return compare([sides] * settings.rounds, [(f'stock: {a}', f'UniT: {b}') for a, b in steps])


def zsyolo(settings: Settings) -> Iterator[str]:
    photos = settings.listed('train4k', 4)
    configs = {'Darknet-19': 'darknet19_voc', 'DINOv2, cached': 'dinov2_voc07'}
    sides = {
        side: Job(
            'paper_jobs:zsyolo',
            photos=photos,
            config=f'zsyolo/zsyolo_{name}_10-10-1.py',
            scratch=settings.scratch,
        )
        for side, name in configs.items()
    }
    parts = ('loss', 'decoding')
    ratios = [(f'{s}: {part}', f'{s}: forward and backward') for s in sides for part in parts]
    return compare([sides] * settings.rounds, ratios)


def features(settings: Settings) -> Iterator[str]:
    usual = settings.photos or 1000
    sides = {
        f'{count} photos': Job('feature_jobs:features', count=count, scratch=settings.scratch)
        for count in (usual, 10 * usual)
    }
    small, large = sides
    return compare([sides] * settings.rounds, [(large, small)])


CASES: dict[str, Callable[[Settings], Iterator[str]]] = {
    case.__name__: case for case in (start, detect, fit, c4, zsyolo, features)
}
