import json
import multiprocessing
import pickle

import numpy as np
import pytest
import torch
from mmdet.registry import METRICS
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from pytest import approx

from mmdet_anyshot.classes import ClassSplit
from mmdet_anyshot.evaluation.intervals import Estimate

SPLIT = ClassSplit.of(dict(base=['a', 'absent'], novel=['n']))
A, B, C, NOWHERE = [0, 0, 9, 9], [20, 20, 29, 29], [40, 40, 139, 139], [200, 200, 209, 209]


def instances(rows):
    return dict(
        bboxes=torch.tensor([row[0] for row in rows], dtype=torch.float).reshape(-1, 4),
        labels=torch.tensor([row[1] for row in rows], dtype=torch.long),
        scores=torch.tensor([row[-1] for row in rows], dtype=torch.float),
    )


def photo(truths, detections, difficult=()):
    groups = dict(gt_instances=truths, pred_instances=detections, ignored_instances=difficult)
    return {name: instances(rows) for name, rows in groups.items()}


def scored(config, samples, meta=None):
    metric = METRICS.build(config)
    metric.dataset_meta = meta or dict(classes=SPLIT.classes, split=SPLIT.to_dict())
    metric.process({}, samples)
    return {name.split('/', 1)[1]: value for name, value in metric.evaluate(len(samples)).items()}


def test_voc_ap_by_hand():
    # Class a ranks: difficult (neither way), hit, repeat, miss, hit. Precision is 1, then 0.5.
    detections = [
        (B, 0, 0.95),
        (A, 0, 0.9),
        (A, 0, 0.8),
        (NOWHERE, 0, 0.7),
        (C, 0, 0.6),
        (B, 2, 0.5),
    ]
    figures = scored(
        dict(type='SplitVOCMetric'), [photo([(A, 0), (C, 0), (B, 2)], detections, [(B, 0)])]
    )
    base = 100 * (6 * 1 + 5 * 0.5) / 11
    assert figures['base/AP50'] == figures['class/a/AP50'] == approx(base)
    assert (figures['novel/AP50'], figures['all/AP50']) == approx((100, (base + 100) / 2))
    assert (figures['base/AP50_s'], figures['base/AP50_l']) == approx((100, 100))
    assert 'class/absent/AP50' not in figures and 'base/AP50_m' not in figures


@pytest.mark.parametrize(('bottom', 'ap'), [(4, 0), (4.1, 100)])
def test_voc_needs_an_iou_above_one_half(bottom, ap):
    figures = scored(dict(type='SplitVOCMetric'), [photo([(A, 0)], [([0, 0, 9, bottom], 0, 1)])])
    assert figures['base/AP50'] == approx(ap)


def test_voc_matches_a_stock_datasets_labels_by_name():
    meta = dict(classes=('n', 'other', 'absent', 'a'), dataset_type='VOC2007')
    samples = [photo([(A, 0), (B, 3), (C, 1)], [(A, 2, 1), (C, 0, 1)])]
    figures = scored(dict(type='SplitVOCMetric', split=SPLIT.to_dict()), samples, meta)
    assert (figures['novel/AP50'], figures['base/AP50']) == approx((100, 0))


def test_an_upper_bound_is_reported_by_another_split():
    whole = ClassSplit(SPLIT.classes, ())
    meta = dict(classes=whole.classes, split=whole.to_dict())
    samples = [photo([(A, 0), (B, 2)], [(B, 2, 1)])]
    assert scored(dict(type='SplitVOCMetric', split=SPLIT.to_dict()), samples, meta)[
        'novel/AP50'
    ] == approx(100)


def test_coco_groups_equal_pycocotools_on_their_categories(tmp_path):
    rng, ids = np.random.default_rng(0), {0: 9, 2: 4}
    categories = [dict(id=4, name='N'), dict(id=7, name='absent'), dict(id=9, name='a')]
    annotations, results, samples = [], [], []
    for image in range(12):
        detections = []
        for label in rng.choice([0, 2], 4).tolist():
            box, score = rng.integers(10, 120, 4).tolist(), rng.integers(1, 1024) / 1024
            guess = (box + rng.integers(-8, 8, 4)).tolist()
            common = dict(image_id=image, category_id=ids[label])
            crowd = int(rng.random() < 0.1)
            annotations.append(
                dict(
                    id=len(annotations) + 1, bbox=box, area=box[2] * box[3], iscrowd=crowd, **common
                )
            )
            results.append(dict(bbox=guess, score=score, **common))
            detections.append(
                ([*guess[:2], guess[0] + guess[2], guess[1] + guess[3]], label, score)
            )
        samples.append(dict(photo([], detections), img_id=image, ori_shape=(300, 300)))
    file, content = (
        tmp_path / 'truth.json',
        dict(images=[dict(id=i) for i in range(12)], categories=categories),
    )
    file.write_text(json.dumps(dict(content, annotations=annotations)))
    figures = scored(dict(type='SplitCocoMetric', ann_file=str(file)), samples)
    truth = COCO(str(file))
    truth.dataset['info'] = {}
    names = ['AP', 'AP50', 'AP75', 'AP_s', 'AP_m', 'AP_l']
    names += ['AR1', 'AR10', 'AR100', 'AR100_s', 'AR100_m', 'AR100_l']
    for group, chosen in (('novel', [4]), ('base', [7, 9]), ('all', [4, 7, 9])):
        scorer = COCOeval(truth, truth.loadRes(results), 'bbox')
        scorer.params.catIds = chosen
        scorer.evaluate(), scorer.accumulate(), scorer.summarize()
        assert [figures.get(f'{group}/bbox_{name}', -100) for name in names] == approx(
            100 * scorer.stats
        )
    nothing = [dict(photo([], []), img_id=0, ori_shape=(300, 300))]
    assert scored(dict(type='SplitCocoMetric', ann_file=str(file)), nothing)['all/bbox_AP'] == 0


def test_zero_shot_figures_by_hand(tmp_path):
    # Unseen ranks: hit, miss, hit. The second hit has IoU 0.72, so it counts at 5 of 10 IoUs.
    unseen = photo(
        [(A, 2), (C, 2)], [(A, 0, 0.905), (NOWHERE, 0, 0.605), ([40, 40, 139, 111], 0, 0.305)]
    )
    samples = [unseen, photo([(A, 0)], [(A, 1, 1.0)], [(B, 2)]), photo([(A, 0), (B, 2)], [])]
    figures = scored(
        dict(type='ZeroShotMetric', curves_file=str(tmp_path / 'curves.json')), samples
    )
    assert figures['unseen/AP'] == approx(100 * (6 + 5 * 2 / 3) / 11)
    assert figures['unseen/F'] == approx(100 * (31 * 0.8 + 30 * 0.5 + 30 * 2 / 3) / 101)
    assert figures['unseen/AR10'] == approx(75)
    assert [figures[name] for name in ('seen/AP', 'seen/F', 'mix/AP', 'mix/AR100')] == approx(
        [100, 100, 0, 0]
    )
    curves = json.loads((tmp_path / 'curves.json').read_text())['unseen']
    assert [curves['recall_at_confidence'][i] for i in (30, 31, 91)] == [1, 0.5, 0]
    assert curves['precision_at_recall'][50:52] == approx([1, 2 / 3])


def test_average_recall_counts_only_the_best_boxes():
    crowded = photo([(A, 2)], [*[(NOWHERE, 0, 0.9)] * 10, (A, 0, 0.1)])
    figures = scored(dict(type='ZeroShotMetric'), [crowded])
    assert (figures['unseen/AR10'], figures['unseen/AR100']) == (0, 100)


def test_accuracy_on_true_boxes_is_a_mean_over_classes():
    truth = dict(labels=torch.tensor([0, 0, 0, 0, 2]), named_labels=torch.tensor([0, 0, 0, 5, 0]))
    figures = scored(dict(type='TrueBoxAccuracy'), [dict(gt_instances=truth)])
    assert [figures[f'{group}/accuracy'] for group in ('base', 'novel', 'all')] == [75, 0, 37.5]


def test_intervals_use_students_t():
    assert Estimate.of([1, 2, 3]).margin == approx(4.3027 / 3**0.5, abs=1e-4)
    assert (str(Estimate.of([1, 2, 3])), str(Estimate.of([7]))) == ('2.0 ± 2.5', '7.0')


def test_evaluation_does_not_hold_masks_at_full_size(scenes):
    metric = METRICS.build(
        dict(type='SplitCocoMetric', ann_file=str(scenes / 'test.json'), metric='segm')
    )
    sample = photo([], [(A, 0, 0.9)] * 5) | dict(img_id=1, ori_shape=(2000, 2000))
    sample['pred_instances']['masks'] = torch.ones(5, 2000, 2000, dtype=torch.bool)
    metric.process({}, [sample])
    assert len(metric.results[0][1]['masks']) == 5 and len(pickle.dumps(metric.results)) < 10_000


def test_voc_ap_starts_no_process(monkeypatch):
    """A spawned worker would import MMDetection without the plugin, fail, and be started again."""
    monkeypatch.delattr(multiprocessing.process.BaseProcess, 'start')
    samples = [photo([(A, 0)], [(A, 0, 0.9)])] * 2
    assert scored(dict(type='SplitVOCMetric'), samples)['class/a/AP50'] == approx(100)
