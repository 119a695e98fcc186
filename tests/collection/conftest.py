import json
import zlib

import pytest
from PIL import Image


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Makes photos of 200 by 100 pixels and other files, in a new working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv('ANYSHOT_CACHE', str(tmp_path / '.state'))

    def make(*photos, files=None):
        for name, content in (dict.fromkeys(photos) | (files or {})).items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                Image.new('RGB', (200, 100), zlib.crc32(name.encode()) >> 8).save(path)
            else:
                text = content if isinstance(content, str) else json.dumps(content)
                path.write_text(text, encoding='utf-8')

    return make
