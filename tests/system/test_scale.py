"""COCO-sized annotations and 1,200 classes, all generated."""

import gc
import json
import random
import statistics
import subprocess
import sys
import time

import psutil
import pytest
from helpers import NO_VALIDATION, TINY_VECTORS, edited_json
from mmdet.registry import DATASETS
from PIL import Image
from torch.utils.data import DataLoader

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.classes.splits import COCO

pytestmark = pytest.mark.system
PHOTOS, BOXES = 120_000, 860_000


@pytest.fixture(scope='module')
def large(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp('large'), random.Random(0)
    Image.new('RGB', (8, 8)).save(root / 'a.jpg')
    outline = [[5.0, 5.0, 55.0, 5.0, 55.0, 55.0, 5.0, 55.0]]
    box = dict(bbox=[5.0, 5.0, 50.0, 50.0], area=2500.0, iscrowd=0, segmentation=outline)
    content = dict(
        categories=[dict(id=i, name=name) for i, name in enumerate(COCO)],
        images=[dict(id=i, file_name='a.jpg', width=640, height=480) for i in range(PHOTOS)],
        annotations=[
            dict(box, id=i, image_id=rng.randrange(PHOTOS), category_id=rng.randrange(80))
            for i in range(BOXES)
        ],
    )
    (root / 'a.json').write_text(json.dumps(content))
    return dict(
        type='CocoDataset', data_root=str(root), ann_file='a.json', data_prefix=dict(img='')
    )


def test_report_how_fast_the_wrappers_start(large, capsys):
    """A benchmark: it prints ratios, and asserts only that nothing was dropped."""
    wrappers = dict(BoxesAndTagsDataset={}, TwoStreamDataset={}, KShotDataset=dict(shots=10))
    configs = {'stock': large} | {
        name: dict(type=name, dataset=large, split='coco_voc_novel', **more)
        for name, more in wrappers.items()
    }
    seconds, sizes = {name: [] for name in configs}, {}
    for name in [*configs] * 2:
        start = time.process_time()
        sizes[name] = len(DATASETS.build(configs[name]))
        seconds[name].append(time.process_time() - start)
    with capsys.disabled():
        for name, times in seconds.items():
            print(
                f'{name}: {statistics.mean(times):.1f} s,',
                f'{sum(times) / sum(seconds["stock"]):.2f} of stock',
            )
    assert sizes['BoxesAndTagsDataset'] == PHOTOS < sizes['TwoStreamDataset']


def test_workers_do_not_grow(large):
    dataset = DATASETS.build(dict(type='TwoStreamDataset', dataset=large, split='coco_voc_novel'))

    def own_memory(batch):
        gc.collect()  # the first full pass copies the imported modules, once and whatever the data
        return psutil.Process().memory_full_info().uss

    sizes = list(DataLoader(dataset, 10_000, shuffle=True, num_workers=1, collate_fn=own_memory))
    assert len(sizes) > 20 and max(sizes) - sizes[1] < 30e6 and max(sizes) < 400e6


@pytest.mark.parametrize('method', ['unit_file', 'maps_file', 'zsyolo_file'])
def test_1200_classes_train_and_predict_in_8_gb(method, request, scenes, tmp_path, capsys):
    names = [f'class {number}' for number in range(1200)]

    def rename(content):
        content['categories'] = [dict(id=i, name=name) for i, name in enumerate(names)]
        for item in content['annotations']:
            item['category_id'] = item['image_id'] * 37 % 1200

    file = edited_json(scenes / 'train.json', tmp_path / 'many.json', rename)
    options = {'split': (names[:900], names[900:]), **NO_VALIDATION}
    options |= {
        'train_dataloader.dataset.dataset.ann_file': file,
        'train_dataloader.dataset.pipeline.2.tokens': 768,
    }
    options |= {
        'train_dataloader.dataset.indices': 16,
        'test_dataloader.dataset.pipeline.1.tokens': 768,
    }
    if method == 'unit_file':
        options['model.test_cfg.rcnn.score_thr'] = 0  # the worst case: NMS sees every class
        options['model.roi_head.bbox_head.class_vectors'] = dict(TINY_VECTORS, size=384)
    load_config(request.getfixturevalue(method), options, tmp_path / 'run').dump(
        str(tmp_path / 'many.py')
    )
    script = f"""
from mmdet_anyshot.apis import anyshot, load_config, train
checkpoint = train(load_config({str(tmp_path / 'many.py')!r})).checkpoint
assert anyshot.Detector(checkpoint, 0)({str(scenes / 'test/0001.png')!r}).detections
print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))
"""
    done = subprocess.run([sys.executable, '-c', script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    gigabytes = int(done.stdout.split()[-1]) * 1024 / 1e9
    with capsys.disabled():
        print(f'{method}: {gigabytes:.1f} GB at most')
    assert gigabytes < 8
