import json

import pytest

from mmdet_anyshot.apis import training
from mmdet_anyshot.cli import budget, sweep
from mmdet_anyshot.experiments.budget import advice, budget_sweep
from mmdet_anyshot.visualization.sweep_report import write_report

FEW = 'test_dataloader.dataset.indices=3'


@pytest.fixture
def stages(monkeypatch):
    """The stage of each training that sweeps start."""
    started, train_stage = [], training.train_stage
    monkeypatch.setattr(
        training,
        'train_stage',
        lambda cfg: started.append(cfg.model.get('stage', 'base')) or train_stage(cfg),
    )
    return started


def folders(tmp_path):
    return ['--out', str(tmp_path / 'out'), '--store', str(tmp_path / 'runs'), '--cfg-options', FEW]


def test_a_sweep_shares_its_base_and_resumes(unit_file, tmp_path, stages):
    sweep.main([str(unit_file), '--shots', '0', '1', '--seeds', '1', *folders(tmp_path)])
    sweep.main([str(unit_file), '--shots', '0', '1', '--seeds', '2', *folders(tmp_path)])
    assert stages == ['base', 'finetune', 'finetune']
    cells = json.loads((tmp_path / 'out/results.json').read_text())
    assert [(cell['column'], len(cell['runs'])) for cell in cells] == [('k = 0', 1), ('k = 1', 2)]
    header, _, row = (tmp_path / 'out/table.md').read_text().splitlines()[:3]
    assert header == '| coco/novel/bbox_AP | k = 0 | k = 1 |' and row.count('±') == 1
    assert (tmp_path / 'out/plot.png').read_bytes().startswith(b'\x89PNG')


def test_ablations_run_on_one_checkpoint(unit_file, tmp_path, stages):
    study = tmp_path / 'study.py'
    changes = {'model.roi_head.bbox_head.terms': [], 'model.roi_head.mask_head.novel_masks': 'box'}
    rows = dict(full=dict(config=str(unit_file)), weak=dict(config=str(unit_file), options=changes))
    study.write_text(f'rows = {rows}')
    sweep.main([str(study), *folders(tmp_path)])
    assert stages == ['base'] and len(list((tmp_path / 'runs').glob('*/*-*.json'))) == 2
    table = (tmp_path / 'out/table.md').read_text().splitlines()
    assert table[0] == '| result | coco/novel/bbox_AP | coco/novel/segm_AP |'
    assert [line.split()[1] for line in table[2:4]] == ['full', 'weak']


def test_a_budget_buys_seven_tags_for_a_box():
    columns = budget_sweep('config.py', 10, [0, 0.1, 0.5, 1], seeds=2).columns
    assert list(columns) == [
        '0 tags, 10 boxes',
        '7 tags, 9 boxes',
        '35 tags, 5 boxes',
        '70 tags, 0 boxes',
    ]
    assert list(budget_sweep('config.py', 2.5, [0], seeds=2).columns) == ['3 tags, 2 boxes']


@pytest.mark.parametrize(
    ('tags', 'verdict'), [([20, 31, 42], 'beyond noise'), ([10, 20, 63], 'cannot tell')]
)
def test_advice_pairs_the_seeds(tags, verdict):
    cells = [
        dict(column=mix, runs=[{'AP': v} for v in values])
        for mix, values in (('boxes', [10, 20, 30]), ('tags', tags))
    ]
    assert advice(cells, 'AP').startswith('Best for each novel class: tags (AP 31.0')
    assert verdict in advice(cells, 'AP')


def test_the_budget_tool_answers(unit_file, tmp_path, stages, capsys):
    budget.main(
        [
            str(unit_file),
            '--minutes',
            '4.67',
            '--tag-shares',
            '0',
            '1',
            '--seeds',
            '1',
            *folders(tmp_path),
        ]
    )
    assert stages == ['base', 'finetune', 'base']
    printed = capsys.readouterr().out
    assert (
        '| 0 tags, 2 boxes | 14 tags, 0 boxes |' in printed
        and 'Best for each novel class' in printed
    )


def test_runs_are_paired_by_photo(tmp_path):
    def cell(row, *runs):
        runs = [{'AP': ap, 'AP_resampled': drawn} for ap, drawn in runs]
        return dict(row=row, column='all', runs=runs)

    # The draws move each run by 20 points, and the seeds' mean gain only from 1 to 3.
    first = cell('first', (50, [40, 40, 60, 60]), (52, [42, 42, 62, 62]))
    second = cell('second', (51, [41, 41, 62, 62]), (55, [43, 43, 66, 66]))
    write_report([first, second], ['AP'], tmp_path)
    assert '| second, all | +2.0 (+1.0 to +3.0) |' in (tmp_path / 'table.md').read_text()


def test_equal_detections_differ_in_no_draw_of_the_photos(zsyolo_file, tmp_path):
    study, renamed = tmp_path / 'study.py', {'model.names': 'all'}
    rows = dict(a=dict(config=str(zsyolo_file)), b=dict(config=str(zsyolo_file), options=renamed))
    columns = {'AP': {'test_evaluator.resamples': 20}}
    study.write_text(f'rows = {rows}\ncolumns = {columns}\nfigures = ["zero_shot/mix/AP"]')
    sweep.main([str(study), *folders(tmp_path)[:-2]])
    assert '| b, AP | +0.0 (+0.0 to +0.0) |' in (tmp_path / 'out/table.md').read_text()
    (run,) = json.loads((tmp_path / 'out/results.json').read_text())[0]['runs']
    assert len(set(run['zero_shot/mix/AP_resampled'])) > 1
