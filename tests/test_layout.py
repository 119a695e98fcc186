import re

from helpers import ROOT

LEVELS = (
    ('cli',),
    ('review',),
    ('experiments',),
    ('apis',),
    ('visualization', 'evaluation', 'engine'),
    ('models',),
    ('datasets',),
    ('features',),
    ('collection',),
    ('classes',),
    ('compat',),
    ('collector', 'errors', 'files', 'hub'),
)


def test_imports_point_down():
    level = {part: number for number, parts in enumerate(LEVELS) for part in parts}
    package, upward = ROOT / 'mmdet_anyshot', []
    for path in set(package.rglob('*.py')) - {package / '__init__.py'}:
        own = path.relative_to(package).with_suffix('').parts[0]
        imported = re.findall(
            r'(?:from|import) mmdet_anyshot(?:\.| import )(\w+)', path.read_text()
        )
        upward += [(path.name, other) for other in imported if level[other] < level[own]]
    assert not upward


def test_no_method_imports_another():
    models = ROOT / 'mmdet_anyshot' / 'models'
    for path in models.glob('*/*.py'):
        imported = re.findall(r'mmdet_anyshot\.models(?:\.| import )(\w+)', path.read_text())
        assert set(imported) <= {path.parent.name, 'ops'}, path
