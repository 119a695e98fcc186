"""Whole jobs as users run them, on drawn scenes."""

import json
import random
import subprocess
import sys

import pytest
from helpers import changed_keys, edited_json, shorten_fits, weights, write_tags
from PIL import Image, ImageDraw

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.cli.command import main
from mmdet_anyshot.datasets.scenes import write_scenes


def run(*arguments):
    main(list(map(str, arguments)))


def test_fetch_prints_one_line_that_names_the_models():
    command = [sys.executable, '-c', 'from anyshot_command import main; main()', 'fetch']
    said = subprocess.check_output([*command, 'configs/unit/maps_dinov2_voc07_full.py'], text=True)
    assert said == "These now load with no network: 'facebook/dinov2-small'.\n"


def test_the_prelabel_loop_learns_from_the_corrected_photos_alone(tmp_path, monkeypatch, capsys):
    shorten_fits(monkeypatch, dict(min=15))
    monkeypatch.chdir(tmp_path)
    write_scenes(tmp_path, 'photos', 8, seed=0)
    truth = json.loads((tmp_path / 'photos.json').read_text())
    shown = {truth['categories'][a['category_id'] - 1]['name'] for a in truth['annotations']}
    write_tags(tmp_path / 'tags.csv', 'photos.json', {name: name for name in shown})
    labelled = ('photos', '--tags', 'tags.csv')
    run('fit', *labelled, '--out', 'first')
    run('detect', 'first', *labelled, '--format', 'yolo', '--out', 'labels')

    # A tool saves all files elsewhere with fewer decimals; the user has corrected two.
    names = (tmp_path / 'labels/classes.txt').read_text()
    for folder in ('saved', 'corrected'):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / 'classes.txt').write_text(names)
    for photo in truth['images']:
        file = f'{photo["id"]:04}.txt'
        rows = [line.split() for line in (tmp_path / 'labels' / file).read_text().splitlines()]
        if photo['id'] <= 2:
            rows = [
                [names.split().index(truth['categories'][a['category_id'] - 1]['name']),
                 (x + w / 2) / 256, (y + h / 2) / 192, w / 256, h / 192]
                for a in truth['annotations'] if a['image_id'] == photo['id']
                for x, y, w, h in [a['bbox']]
            ]  # fmt: skip
        text = ''.join(f'{r[0]} {" ".join(f"{float(v):.3f}" for v in r[1:])}\n' for r in rows)
        for folder in ['saved'] + ['corrected'] * (photo['id'] <= 2):
            (tmp_path / folder / file).write_text(text)

    def fitted(out, *more):
        capsys.readouterr()
        run('fit', *labelled, '--boxes', *more, '--out', out)
        return weights(tmp_path / out / 'model.safetensors'), capsys.readouterr().out

    loop, printed = fitted('loop', 'saved')
    assert 'guesses' in printed and '6 photos' in printed
    assert not changed_keys(loop, fitted('alone', 'corrected')[0])
    checked = fitted('all', 'saved', '--checked')[0]
    assert not loop['map_head.weight'].equal(checked['map_head.weight'])


def write_dots(root, name, count, size, step, seed):
    """Jittered rows of red dots, 20 pixels across."""
    rng, content = random.Random(seed), dict(images=[], annotations=[])
    (root / name).mkdir()
    for number in range(count):
        image = Image.new('RGB', size, (90, 110, 90))
        for left in range(10, size[0] - 30, step):
            for top in range(10, size[1] - 30, step):
                x, y = (at + rng.randrange(10) for at in (left, top))
                ImageDraw.Draw(image).ellipse((x, y, x + 20, y + 20), 'red', 'black')
                content['annotations'].append(
                    dict(image_id=number, category_id=1, bbox=[x, y, 20, 20])
                )
        image.save(root / name / f'{number}.png')
        content['images'].append(dict(id=number, file_name=f'{number}.png'))
    content['categories'] = [dict(id=1, name='dot')]
    (root / f'{name}.json').write_text(json.dumps(content))


def test_hundreds_of_tiny_objects_are_found_through_tiles(tmp_path, monkeypatch):
    shorten_fits(monkeypatch, dict(min=40))
    write_dots(tmp_path, 'train', 1, (560, 480), step=70, seed=0)
    write_dots(tmp_path, 'test', 1, (1200, 480), step=60, seed=1)
    fitted = anyshot.fit(tmp_path / 'train', boxes=tmp_path / 'train.json', out=tmp_path / 'model')
    assert json.loads((fitted.model / 'model.json').read_text())['tiling']['pixels'] < 300
    scores = anyshot.evaluate(fitted.model, tmp_path / 'test', boxes=tmp_path / 'test.json')
    dots = scores.classes['dot']
    assert dots.boxes == 160 and dots.ap50 > 90 and dots.precision > 90 and dots.recall > 70
    assert scores.coco['AP_s'] == scores.coco['AP'] > 40 and 'AP_l' not in scores.coco


@pytest.mark.parametrize(
    ('every', 'said', 'note'),
    [(1, None, 'on every such object'), (3, None, 'only some'), (3, 'all', None)],
)
def test_unboxed_lookalikes_show_that_a_class_is_partly_boxed(
    every, said, note, tmp_path, monkeypatch
):
    shorten_fits(monkeypatch, dict(min=1))
    write_dots(tmp_path, 'train', 2, (200, 160), step=45, seed=0)
    boxes = edited_json(
        tmp_path / 'train.json',
        tmp_path / 'some.json',
        lambda content: content.update(annotations=content['annotations'][::every]),
    )
    notes = anyshot.fit(tmp_path / 'train', boxes=boxes, boxed=said, out=tmp_path / 'model').notes
    assert [note in text for text in notes] == [True] * bool(note)
