import os
import pickle

import numpy as np
import pytest
from helpers import write_voc
from mmdet.registry import DATASETS
from mmengine.structures import InstanceData

from mmdet_anyshot.apis.training import build_runner
from mmdet_anyshot.errors import AnyShotError

BOXES = np.array([[1, 2, 30, 40]], np.float32)


def source_with(content, folder):
    (folder / 'p.pkl').write_bytes(content)
    return write_voc(folder, {'a': [('cat', (1, 1, 50, 50), 0)]}) | dict(proposal_file='p.pkl')


def first_proposals(source):
    split = dict(base=['cat'], novel=['sofa'])
    dataset = DATASETS.build(dict(type='SplitDataset', dataset=source, split=split))
    return dataset.get_data_info(0)['proposals']


@pytest.mark.parametrize('protocol', [2, 4, 5])
@pytest.mark.parametrize(
    ('key', 'entry'), [('JPEGImages/a.jpg', dict), ('JPEGImages\\a.jpg', InstanceData)]
)
def test_files_of_arrays_load(tmp_path, protocol, key, entry):
    content = pickle.dumps({key: entry(bboxes=BOXES, scores=np.ones(1))}, protocol)
    assert first_proposals(source_with(content, tmp_path))['bboxes'].tolist() == [[1, 2, 30, 40]]


def test_a_file_that_would_run_code_is_refused(tmp_path, unit):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / 'ran'),)

    source = source_with(pickle.dumps({'JPEGImages/a.jpg': MakesFolder()}), tmp_path)
    with pytest.raises(AnyShotError, match=r'p\.pkl.*could run code'):
        first_proposals(source)
    with pytest.raises(AnyShotError, match=r'p\.pkl.*could run code'):
        build_runner(unit({'test_dataloader.dataset': dict(_delete_=True, **source)}))
    assert not (tmp_path / 'ran').exists()


@pytest.mark.parametrize(
    ('content', 'message'),
    [
        (b'', 'damaged'),
        (pickle.dumps([BOXES]), 'does not map photos'),
        (pickle.dumps({'JPEGImages/b.jpg': dict(bboxes=BOXES)}), 'no boxes for JPEGImages/a.jpg'),
        (
            pickle.dumps({'JPEGImages/a.jpg': dict(bboxes=BOXES, boxed_classes=['cat', 'couch'])}),
            "learned from boxes of 'sofa'",
        ),
    ],
    ids=['empty', 'list', 'other photos', 'leak'],
)
def test_an_unfit_file_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(AnyShotError, match=message):
        first_proposals(source_with(content, tmp_path))
