import json
import pickle
import shutil

import cv2
import numpy as np
import pytest
import scipy.io
import torch
from helpers import batch_of, weights, write_config
from PIL import Image
from torchvision.ops import box_iou

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.cli import energy, name_objects, plot, proposals, sweep, test, train
from mmdet_anyshot.datasets.proposals import selective_search
from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.experiments.outputs import writing


def run(tool, *args):
    tool.main([str(arg) for arg in args])


def test_train_says_that_it_trains_the_base_first(unit_file, tmp_path, capfd):
    options = ['finetune.shots=1', 'val_dataloader.dataset.indices=2']
    run(train, unit_file, '--work-dir', tmp_path, '--cfg-options', *options)
    assert 'The base stage has no checkpoint yet: training it first' in capfd.readouterr().out
    assert weights(tmp_path / 'iter_2.pth')['roi_head.bbox_head.kshot_cls.bias'].any()
    assert 'coco/all/bbox_AP' in json.loads((tmp_path / 'metrics.json').read_text())


@pytest.mark.parametrize(
    ('option', 'message'),
    [
        (
            'train_dataloader.dataset.dataset.data_root=nowhere',
            r'nowhere/train\.json does not exist',
        ),
        ('train_dataloader.dataset.split.novel=[star,kyte]', "no class named 'kyte'"),
        ('model.roi_head.bbox_head.split.novel=[star,egg]', "'egg' is in both"),
        ('optim_wrapper.optimizer.lr=1e30', 'not finite in'),
        ('finetune.shot=3', "no setting 'shot'"),
    ],
)
def test_train_stops_with_the_cause(unit_file, tmp_path, option, message):
    with pytest.raises(SystemExit, match=f'^error: .*{message}'):
        run(train, unit_file, '--work-dir', tmp_path, '--cfg-options', option)


def test_test_dumps_and_draws(unit_file, trained_unit, tmp_path):
    outputs = ['--work-dir', tmp_path, '--out', tmp_path / 'out.pkl', '--show-dir', 'drawn']
    run(
        test,
        unit_file,
        trained_unit.checkpoint,
        *outputs,
        '--cfg-options',
        'test_dataloader.dataset.indices=2',
    )
    assert [sample['img_id'] for sample in pickle.loads((tmp_path / 'out.pkl').read_bytes())] == [
        1,
        2,
    ]
    assert len(list(tmp_path.glob('*/drawn/*.png'))) == 2


def test_detections_are_drawn_but_never_over_the_photo(unit_file, trained_unit, scenes, tmp_path):
    photos = sorted((scenes / 'test').iterdir())[:2]
    run(
        plot,
        'detections',
        unit_file,
        trained_unit.checkpoint,
        *photos,
        '--out',
        tmp_path,
        '--min-score',
        0,
    )
    for photo in photos:
        assert (
            np.array(Image.open(tmp_path / photo.name)) != np.array(Image.open(photo))
        ).mean() > 0.05
    shutil.copy(photos[0], tmp_path / 'mine.png')
    with pytest.raises(SystemExit, match='would overwrite'):
        run(
            plot,
            'detections',
            unit_file,
            trained_unit.checkpoint,
            tmp_path / 'mine.png',
            '--out',
            tmp_path,
        )


def test_every_chart_is_drawn(
    unit_file, trained_unit, zsyolo_file, trained_zsyolo, scenes, tmp_path
):
    cell = dict(
        row='$split',
        column='full',
        config=str(zsyolo_file),
        options={},
        runs=[trained_zsyolo.metrics],
    )
    (tmp_path / 'results.json').write_text(json.dumps([cell]))
    unit, zsyolo = (unit_file, trained_unit.checkpoint), (zsyolo_file, trained_zsyolo.checkpoint)
    charts = dict(
        similarity=unit,
        borrowed=(
            *unit,
            scenes / 'test/0001.png',
            '--cfg-options',
            'model.test_cfg.rcnn.score_thr=0',
        ),
        tsne=zsyolo,
        curves=('--model', *zsyolo),
        energy=(tmp_path / 'results.json',),
    )
    for kind, args in charts.items():
        run(plot, kind, *args, '--out', tmp_path / f'{kind}.png')
        assert np.array(Image.open(tmp_path / f'{kind}.png')).std() > 10


@pytest.mark.parametrize('by', ['semantics', 'classifier'])
def test_naming(zsyolo_file, trained_zsyolo, tmp_path, by):
    run(
        name_objects,
        zsyolo_file,
        trained_zsyolo.checkpoint,
        '--by',
        by,
        '--parts',
        'test',
        '--work-dir',
        tmp_path,
    )
    figures = json.loads((tmp_path / f'names_by_{by}.json').read_text())['test']
    assert figures['true_boxes/base/accuracy'] > 60 and figures['voc/base/AP50'] > 40
    assert 'voc/class/star/AP50' in figures


def test_energy_of_a_proposed_split(zsyolo_file, capsys):
    run(energy, zsyolo_file, '--propose', 1, '--count', 2)
    low, high = capsys.readouterr().out.splitlines()
    run(energy, zsyolo_file, '--unseen', high.split("'")[-2])
    assert float(low[:5]) < float(high[:5]) == float(capsys.readouterr().out)


@pytest.fixture
def precomputed(unit_file, tmp_path):
    """The tiny config with no proposal head, and its one proposal file."""
    data = {
        **load_config(unit_file).test_dataloader.dataset.dataset,
        'proposal_file': str(tmp_path / 'p.pkl'),
    }
    resize = dict(type='ProposalBroadcaster', transforms=[dict(type='ResizeToTokens', tokens=100)])
    steps = [dict(type=kind) for kind in ('LoadImageFromFile', 'LoadProposals', 'PackDetInputs')]
    steps[2:2] = [dict(type='LoadAnnotations', with_mask=True), resize]
    options = {'model.rpn_head': None}
    for part in ('train', 'val', 'test'):
        options[f'{part}_dataloader.dataset'] = dict(dataset=data, pipeline=steps)
    return write_config(tmp_path / 'precomputed.py', unit_file, options)


def recall(found, truths):
    return (box_iou(truths, found).amax(dim=1) > 0.5).float().mean()


def test_rpn_proposals_train_a_model_without_a_proposal_head(
    precomputed, unit_file, trained_unit, tmp_path
):
    run(proposals, precomputed, '--rpn', unit_file, trained_unit.checkpoint)
    samples = batch_of(load_config(precomputed).test_dataloader.dataset, range(10))['data_samples']
    assert (
        np.mean([recall(s.proposals.bboxes, s.gt_instances.bboxes.tensor) for s in samples]) > 0.8
    )
    run(train, precomputed, '--work-dir', tmp_path)
    assert not any('rpn' in key for key in weights(tmp_path / 'iter_4.pth'))
    swapped = 'split=[[ball,box,tree,sun,star],[egg,kite]]'
    with pytest.raises(
        SystemExit, match=r"p\.pkl come from a model that learned from boxes of 'egg'"
    ):
        run(train, precomputed, '--work-dir', tmp_path / 'other', '--cfg-options', swapped)


def test_proposals_that_know_novel_boxes_are_refused(
    precomputed, unit_file, trained_unit, tmp_path
):
    source = ('--rpn', unit_file, trained_unit.checkpoint)
    swapped = ('--cfg-options', 'split=[[ball,box,tree,sun,star],[egg,kite]]')
    with pytest.raises(SystemExit, match="learned from boxes of 'egg', which"):
        run(proposals, precomputed, *source, *swapped)
    assert not (tmp_path / 'p.pkl').exists()

    (tuned := tmp_path / 'tuned').mkdir()
    model = dict(type='UniT', stage='finetune', also_finetune=['rpn_head'])
    (tuned / 'model.json').write_text(json.dumps(dict(model=model)))
    checkpoint = shutil.copy(trained_unit.checkpoint, tuned)
    with pytest.raises(SystemExit, match=r"learned from boxes of 'star'.*'kite'"):
        run(proposals, precomputed, '--rpn', unit_file, checkpoint)


def test_no_tool_replaces_a_file_that_it_did_not_write(
    unit_file, trained_unit, zsyolo_file, trained_zsyolo, tmp_path
):
    unit, zsyolo = (unit_file, trained_unit.checkpoint), (zsyolo_file, trained_zsyolo.checkpoint)
    commands = {
        'mine.pkl': (test, *unit, '--out', tmp_path / 'mine.pkl'),
        '0001.png': (test, *unit, '--show-dir', tmp_path),
        'mine.png': (plot, 'similarity', *unit, '--out', tmp_path / 'mine.png'),
        'a.png': (plot, 'detections', *unit, 'elsewhere/a.jpg', '--out', tmp_path),
        'names_by_semantics.json': (name_objects, *zsyolo, '--work-dir', tmp_path),
        'table.md': (sweep, unit_file, '--out', tmp_path, '--store', tmp_path / 'runs'),
    }
    for name, command in commands.items():
        (tmp_path / name).write_text('mine')
        with pytest.raises(SystemExit, match=r'would overwrite|holds files|not from a sweep'):
            run(*command)
        assert (tmp_path / name).read_text() == 'mine'


def test_a_tool_replaces_its_own_output_unless_that_is_its_input(tmp_path):
    for content in ('first', 'second'):
        with writing(out := tmp_path / 'out.png'):
            out.write_text(content)
    with pytest.raises(AnyShotError, match='would overwrite'), writing(out, inputs=[out]):
        out.write_text('third')
    assert out.read_text() == 'second'


def test_mcg_files_are_imported(precomputed, tmp_path):
    content = dict(
        boxes=np.array([[1, 2, 30, 40], [5, 6, 70, 80]], np.uint16), scores=np.array([[0.1], [0.9]])
    )
    for number in range(1, 20):
        scipy.io.savemat(tmp_path / f'COCO_val2014_{number:04}.mat', content)
    with pytest.raises(SystemExit, match=r'no \.mat file for .*0020\.png'):
        run(proposals, precomputed, '--mcg', tmp_path)
    scipy.io.savemat(tmp_path / '0020.mat', content)
    run(proposals, precomputed, '--mcg', tmp_path)
    assert pickle.loads((tmp_path / 'p.pkl').read_bytes())['test/0001.png']['bboxes'].tolist() == [
        [5, 4, 80, 70],
        [1, 0, 40, 30],
    ]


def test_tta_merges_a_photo_with_its_mirror(maps_file, trained_maps, tmp_path):
    cfg = load_config(maps_file, {'test_dataloader.dataset.indices': 3})
    load, resize, annotations, _ = cfg.test_dataloader.dataset.pipeline
    keys = ('img_id', 'ori_shape', 'img_shape', 'scale_factor', 'flip', 'flip_direction')
    flips = [dict(type='RandomFlip', prob=chance) for chance in (1.0, 0.0)]
    views = [[resize], flips, [annotations], [dict(type='PackDetInputs', meta_keys=keys)]]
    cfg.tta_pipeline = [load, dict(type='TestTimeAug', transforms=views)]
    merging = dict(nms=dict(type='nms', iou_threshold=1.0), max_per_img=1000)
    cfg.tta_model = dict(type='DetTTAModel', tta_cfg=merging)
    cfg.model.test_cfg.masks, cfg.test_evaluator.metric = False, 'bbox'
    cfg.dump(tmp_path / 'tta.py')

    def best_boxes(*flags):
        out = tmp_path / 'found.pkl'
        run(test, tmp_path / 'tta.py', trained_maps.checkpoint, '--out', out, *flags)
        found = pickle.loads(out.read_bytes())[0]['pred_instances']
        return found['bboxes'][found['scores'].argsort(descending=True)]

    plain, merged = best_boxes(), best_boxes('--tta')
    own, mirrored = box_iou(plain[:1], merged)[0].topk(2).values
    assert len(merged) > len(plain) and own > 0.99 and mirrored > 0.6


def test_a_half_replaced_opencv_says_what_to_install(monkeypatch):
    monkeypatch.setattr(cv2, 'ximgproc', object(), raising=False)
    with pytest.raises(AnyShotError, match='opencv-contrib-python-headless'):
        selective_search('photo.png')


@pytest.mark.skipif(
    not hasattr(getattr(cv2, 'ximgproc', None), 'segmentation'),
    reason="OpenCV's contrib build is absent",
)
def test_selective_search_finds_an_object_in_the_photos_own_pixels(tmp_path):
    pixels = np.zeros((200, 1000, 3), np.uint8)
    pixels[40:160, 600:800] = (255, 0, 0)
    Image.fromarray(pixels).save(tmp_path / 'wide.png')
    boxes, _ = selective_search(str(tmp_path / 'wide.png'))
    assert box_iou(torch.tensor(boxes), torch.tensor([[600.0, 40, 800, 160]])).max() > 0.9
