"""Learn classes from tags alone with the shipped base, score them, and draw detections."""

import csv
import json
from pathlib import Path

from matplotlib.cbook import get_sample_data

from mmdet_anyshot.cli.anyshot import run
from mmdet_anyshot.datasets.scenes import write_scenes

_TAGGED_PHOTOS = 100


def _write_tags(truth: Path, table: Path) -> None:
    content = json.loads(truth.read_bytes())
    names = {item['id']: item['name'] for item in content['categories']}
    files = {item['id']: item['file_name'] for item in content['images'][:_TAGGED_PHOTOS]}
    rows = [
        (files[a['image_id']], names[a['category_id']])
        for a in content['annotations']
        if a['image_id'] in files
    ]
    with table.open('w', newline='') as file:
        csv.writer(file).writerows([('image', 'tag'), *rows])


def main(folder: Path = Path('work_dirs/demo')) -> None:
    scenes, tags, model = folder / 'scenes', folder / 'tags.csv', folder / 'model'
    write_scenes(scenes, 'train', count=_TAGGED_PHOTOS, seed=0)
    write_scenes(scenes, 'test', count=20, seed=1)
    _write_tags(scenes / 'train.json', tags)
    # Grace Hopper, by James S. Davis for the US Navy: in the public domain.
    portrait = get_sample_data('grace_hopper.jpg', asfileobj=False)
    drawing = dict(draw=folder / 'pictures', masks=True, overwrite=True)
    run('fit', dict(images=scenes / 'train', tags=tags, teacher='none', out=model, overwrite=True))
    run('evaluate', dict(model=model, images=scenes / 'test', boxes=scenes / 'test.json'))
    run('detect', dict(model=model, images=scenes / 'test', out=folder / 'found.json', **drawing))
    run('detect', dict(model='base', images=portrait, **drawing))
