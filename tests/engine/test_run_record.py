import pytest
from helpers import CONFIGS, write_voc

from mmdet_anyshot.apis import load_config
from mmdet_anyshot.engine import run_record


def test_an_edited_box_or_proposal_file_makes_another_run(tmp_path):
    def digests(box, proposals):
        data = write_voc(tmp_path, {'a': [('cat', box, 0)]}) | dict(proposal_file='p.pkl')
        (tmp_path / 'p.pkl').write_bytes(proposals)
        options = {f'{part}_dataloader.dataset.dataset': data for part in ('train', 'test')}
        cfg = load_config(CONFIGS / 'unit/maps_dinov2_voc07_split1_k0.py', options)
        return {run_record.training_digest(cfg), run_record.testing_digest(cfg)}

    first = digests((1, 1, 50, 50), b'1')
    assert not first & (digests((1, 1, 50, 60), b'1') | digests((1, 1, 50, 50), b'2'))
    assert first == digests((1, 1, 50, 50), b'1')


@pytest.mark.parametrize(
    ('config', 'option', 'matters'),
    [
        ('unit/maps_dinov2_voc07_split1_k0.py', 'max_per_img', False),
        ('zsyolo/zsyolo_dinov2_voc07_10-10-1.py', 'max_per_img', False),
        ('unit/unit_dinov2_voc07_split1_k0.py', 'rcnn.max_per_img', False),
        ('unit/unit_dinov2_voc07_split1_k0.py', 'rpn.max_per_img', True),
    ],
)
def test_of_the_test_settings_only_those_of_proposals_can_change_training(config, option, matters):
    usual, changed = (
        load_config(CONFIGS / config, options) for options in ({}, {f'model.test_cfg.{option}': 7})
    )
    assert (run_record.training_digest(usual) != run_record.training_digest(changed)) == matters
    assert run_record.testing_digest(usual) != run_record.testing_digest(changed)
