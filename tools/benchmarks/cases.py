"""What is compared with what."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.measuring import Job, Series, compare, python

_FITTED = ('bird', 'bus', 'cow', 'motorbike', 'sofa')
_ONE_MORE = 'horse'


@dataclass(frozen=True)
class Settings:
    scratch: Path
    voc: Path
    rounds: int
    photos: int | None
    jobs: Sequence[tuple[str, str]] = ()  # each a model and a folder of photos
    jobs_aside: Sequence[tuple[str, str]] = ()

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


def _peer(name: str, *words: object) -> Job:
    return python(Path(__file__).with_name(f'{name}.py'), *words)


def _setting(*models: str) -> tuple[list[list[str]], str, str, str]:
    """The models' classes, the device, OWL-ViT's faster type on it, and a line that says so."""
    classes, device, backend = Job('anyshot_jobs:setting', models=models).run()[0]
    dtype = Job('owl_vit:faster_dtype', device=device).run()[0]
    return classes, device, dtype, f'On {device}: anyshot in {backend}, OWL-ViT in {dtype}.\n'


def detect(settings: Settings) -> Iterator[str]:
    """Each round takes its own share of the photos, and AP is that of them all."""
    photos, rounds, ours = settings.listed('val1k', None), [], 'anyshot detect'
    (classes,), device, dtype, summary = _setting('base')
    files: dict[str, list[Path]] = {ours: [], 'OWL-ViT': []}
    for number in range(min(settings.rounds, len(photos))):
        folder = settings.folder_of(photos[number :: settings.rounds], f'photos{number}')
        for side, paths in files.items():
            paths.append(settings.scratch / f'{side} {number}.json')
        own, theirs = (paths[-1] for paths in files.values())
        rounds.append(
            {
                ours: _anyshot('detect', 'base', folder, '--out', own, '--min-score', 0.01),
                'OWL-ViT': _peer('owl_vit', folder, theirs, device, dtype, *classes),
                'RTMDet-s': _peer('rtmdet', folder, settings.scratch / 'rtmdet', device),
            }
        )
    yield summary
    yield from compare(rounds, [('OWL-ViT', ours), ('RTMDet-s', ours)])
    boxes = settings.folder_of([_boxes_of(photo) for photo in photos], 'boxes')
    for side, paths in files.items():
        ap50, ap = Job('anyshot_jobs:accuracy', files=paths, photos=photos, boxes=boxes).run()[0]
        yield f'\n{side}: AP50 {ap50:.1f} and AP {ap:.1f} on {len(photos)} photos.'


def jobs(settings: Settings) -> Iterator[str]:
    """Each model on its own photos, tiled as it chooses, and OWL-ViT on the whole photos."""
    if not (given := [*settings.jobs, *settings.jobs_aside]):
        sys.exit('error: the case "jobs" needs --job MODEL PHOTOS, once for each job.')
    listed = [sorted(Path(place).resolve().glob('*.*'))[: settings.photos] for _, place in given]
    if not all(listed):
        sys.exit(f'error: {given[listed.index([])][1]} is no folder of photos.')
    classes, device, dtype, summary = _setting(*(model for model, _ in given))
    ours, theirs, peer_file = {}, {}, settings.scratch / 'peer.json'
    for number, ((model, place), photos) in enumerate(zip(given, listed, strict=True)):
        name, folder = f'{place} ({len(photos)})', settings.folder_of(photos, f'photos{number}')
        own_file = settings.scratch / f'{number}.json'
        ours[name] = _anyshot('detect', model, folder, '--out', own_file, '--overwrite')
        theirs[name] = _peer('owl_vit', folder, peer_file, device, dtype, *classes[number])
    counted = list(ours)[: len(settings.jobs)]
    sides = {'anyshot detect': Series(ours, counted), 'OWL-ViT': Series(theirs, counted)}
    yield summary
    yield from compare([sides] * settings.rounds, [('OWL-ViT', 'anyshot detect')])


def _write_tags(table: Path, photos: Sequence[Path], classes: Sequence[str]) -> None:
    lines = ['image,tags']
    for photo in photos:
        shown = {name.text for name in ElementTree.parse(_boxes_of(photo)).iterfind('object/name')}
        lines.append(f'{photo.name},{";".join(name for name in classes if name in shown)}')
    table.write_text('\n'.join(lines))


def encoder(settings: Settings) -> Iterator[str]:
    photos, tags = settings.listed('train4k', 100), settings.scratch / 'tags.csv'
    folder = settings.folder_of(photos, 'photos')
    _write_tags(tags, photos, ('person', 'car', *_FITTED))
    sides = {
        'first release': Job('encoder_jobs:first_release', folder=folder),
        'encoder pass': Job('encoder_jobs:ours', folder=folder, tags=tags),
    }
    return compare([sides] * settings.rounds, [('first release', 'encoder pass')])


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


def _at_two_sizes(
    settings: Settings, usual: int, side: Callable[[int], Job | Series]
) -> Iterator[str]:
    usual = settings.photos or usual
    small, large = sides = {f'{count} photos': side(count) for count in (usual, 10 * usual)}
    return compare([sides] * settings.rounds, [(large, small)])


def features(settings: Settings) -> Iterator[str]:
    def side(count: int) -> Job:
        return Job('feature_jobs:features', count=count, scratch=settings.scratch)

    return _at_two_sizes(settings, 1000, side)


def commands(settings: Settings) -> Iterator[str]:
    """What runs the networks, with every output that it has."""

    def side(count: int) -> Series:
        photos = replace(settings, photos=count).listed('val1k', None)
        folder, out = settings.folder_of(photos, f'photos{count}'), settings.scratch / f'{count}'
        boxes = settings.folder_of([_boxes_of(photo) for photo in photos], f'boxes{count}')
        Job('anyshot_jobs:film', photos=photos, path=(video := out.with_suffix('.mp4'))).run()
        files = dict(out='found.json', csv='found.csv', counts='counts.csv', crops='crops')

        def detect(source: Path, draw: str) -> Job:
            outputs = files | dict(draw=draw)
            options = (f'--{key}={out / source.name / name}' for key, name in outputs.items())
            return _anyshot('detect', 'base', source, *options, '--overwrite')

        report = '--report', out.with_suffix('.html'), '--overwrite'
        parts = {
            'Detector.stream': Job('anyshot_jobs:stream', folder=folder),
            'detect, photos': detect(folder, 'drawn'),
            'detect, video': detect(video, 'drawn.mp4'),
            'evaluate': _anyshot('evaluate', 'base', folder, '--boxes', boxes, *report),
        }
        return Series(parts, counted=())

    return _at_two_sizes(settings, 10, side)


def export(settings: Settings) -> Iterator[str]:
    side = _anyshot('export', 'base', '--out', settings.scratch / 'base.onnx', '--overwrite')
    return compare([{'anyshot export': side}] * settings.rounds, [])


CASES: dict[str, Callable[[Settings], Iterator[str]]] = {
    case.__name__: case
    for case in (start, detect, jobs, encoder, fit, c4, zsyolo, features, commands, export)
}
