"""The page in Chromium, worked by mouse and keys."""

import json
import zipfile
from urllib.parse import urlsplit

import pytest
import review_fits
from matplotlib.cbook import get_sample_data
from PIL import Image
from playwright.sync_api import expect

from mmdet_anyshot.apis import anyshot
from mmdet_anyshot.collection.collection import read_collection


class Tab:
    def __init__(self, browser, review, photo='0001.png'):
        self.review, self.page = review, browser.new_page()
        self.page.goto(review.link + (f'#{review.session.ids[photo]}' if photo else ''))
        self.page.locator('#list .thumbnail, #list-note').first.wait_for()

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def name_classes(self, text):
        count = self['.class'].count() + len(text.split(','))
        self['#new-class'].fill(text)
        self.press('Enter')
        expect(self['.class']).to_have_count(count)
        self.press('Escape')

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def point(self, x, y):
        """Of a photo that is 256 pixels wide."""
        self['#photo'].wait_for()
        frame = self['#photo'].bounding_box()
        return frame['x'] + x * frame['width'] / 256, frame['y'] + y * frame['width'] / 256

    def drag(self, x1, y1, x2, y2):
        start, end, mouse = self.point(x1, y1), self.point(x2, y2), self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=2)
        mouse.up()

    def click(self, x, y):
        self.page.mouse.click(*self.point(x, y))

    def saved(self):
        expect(self['#saved']).to_have_text('Saved')
        return self.review.saved()

    def boxes(self):
        """As the file has them, with corners in whole pixels."""
        content = self.saved()
        names = {item['id']: item['name'] for item in content['categories']}
        return sorted(
            (names[item['category_id']], *map(round, (x, y, x + w, y + h)), item['provenance'])
            for item in content['annotations']
            for x, y, w, h in [item['bbox']]
        )


def test_a_box_is_drawn_moved_resized_renamed_deleted_and_all_is_undone(browser, serve, photos):
    tab = Tab(browser, serve(photos))
    expect(tab['#notice']).to_contain_text('Start by naming')
    tab.name_classes('star, kite')
    steps = [[]]

    def then(*boxes):
        assert tab.boxes() == [(*box, 'drawn') for box in boxes]
        steps.append(tab.boxes())

    tab.drag(100, 80, 20, 30)
    then(('star', 20, 30, 100, 80))
    tab.click(50, 50)
    tab.drag(50, 50, 10, 70)  # it stops at the photo's edge
    then(('star', 0, 50, 80, 100))
    tab.drag(80, 100, 120, 150)
    then(('star', 0, 50, 120, 150))
    tab.press('2')
    then(('kite', 0, 50, 120, 150))
    tab.press('Delete')
    then()
    for expected in steps[-2::-1]:
        tab.press('Control+z')
        assert tab.boxes() == expected
    tab.press('Control+Shift+z')
    assert tab.boxes() == steps[1]


def test_keys_alone_box_and_tag_a_photo_and_zoom_reaches_a_tiny_object(browser, serve, photos):
    tab = Tab(browser, review := serve(photos))
    tab.name_classes('star, kite, egg')
    tab.press('b')
    ((_, left, top, right, bottom, _),) = tab.boxes()
    assert (left + right, top + bottom) == (256, 192)
    tab.press(*['ArrowRight'] * 3, *['Shift+ArrowDown'] * 3)
    ((_, *moved, _),) = tab.boxes()
    assert moved[0] - left == pytest.approx(3, abs=1) and moved[1] == top and moved[3] > bottom
    tab.press('Control+z', 'Escape', 'Shift+Digit2', 'Shift+Digit3', 'Shift+Digit3')
    assert tab.boxes() == [('star', left, top, right, bottom, 'drawn')]
    tab.page.mouse.move(*tab.point(40, 40))
    for _ in range(5):
        tab.page.mouse.wheel(0, -150)
    tab.page.wait_for_function("() => document.getElementById('photo').width > 4000")
    tab.drag(40, 40, 41, 41)
    assert ('star', 40, 40, 41, 41, 'drawn') in tab.boxes()
    collection = read_collection(photos, boxes=review.file)
    (photo,) = collection.photos
    assert collection.classes == ['egg', 'kite', 'star']
    assert (photo.tags.tolist(), photo.complete) == ([0, 1, 1], False)


def test_guesses_become_boxes_only_when_accepted(browser, serve, photos):
    corners = [(10, 10), (70, 10), (130, 10), (190, 10), (10, 100)]
    guesses = dict(
        images=[dict(id=1, file_name='0001.png')],
        categories=[dict(id=1, name='star')],
        annotations=[
            dict(image_id=1, category_id=1, bbox=[*corner, 40, 40], score=score)
            for corner, score in zip(corners, (0.9, 0.8, 0.7, 0.6, 0.3), strict=True)
        ],
    )
    (file := photos.with_name('guesses.json')).write_text(json.dumps(guesses))
    tab = Tab(browser, review := serve(photos, boxes=file))
    expect(tab['.box.guess']).to_have_count(4)
    tab.press('Enter')
    expect(tab['#toast']).to_contain_text('still open')
    assert tab.saved()['images'] == []
    tab.press('a', 'x')
    tab.click(150, 30)
    tab.drag(150, 30, 150, 120)
    tab.saved()
    tab.page.reload()
    expect(tab['.box.guess']).to_have_text(['star 60%'])
    tab['#min-score'].fill('0.2')
    expect(tab['.box.guess']).to_have_count(2)
    tab['#reject-all'].click()
    tab.press('Enter')
    expect(tab['#name']).not_to_have_text('0001.png')
    assert tab.boxes() == [
        ('star', 10, 10, 50, 50, 'model-labelled'),
        ('star', 130, 100, 170, 140, 'drawn'),
    ]
    (photo,) = read_collection(photos, boxes=review.file).photos
    assert photo.complete and [box.model_labelled for box in photo.boxes] == [True, False]


def test_a_given_model_names_the_classes_and_guesses(browser, serve, tmp_path):
    (folder := tmp_path / 'people').mkdir()
    Image.open(get_sample_data('grace_hopper.jpg', asfileobj=False)).save(folder / 'grace.png')
    tab = Tab(browser, serve(folder, model='base'), None)
    expect(tab['.box.guess.current']).to_contain_text('person')


def test_two_tabs_add_up_and_edits_outlive_the_server(browser, serve, photos):
    first = Tab(browser, review := serve(photos))
    first.name_classes('star')
    second = Tab(browser, review)
    first.drag(10, 10, 50, 50)
    second.drag(100, 10, 150, 50)
    for tab in (first, second):
        expect(tab['.box']).to_have_count(2)
    first.page.close()
    serve.end()
    second.drag(10, 100, 50, 150)
    expect(second['#trouble']).to_contain_text('keeps 1 edit')
    second.page.close()
    assert len(review.saved()['annotations']) == 2
    third = Tab(browser, serve(photos, port=urlsplit(review.link).port))
    expect(third['.box']).to_have_count(3)
    assert [box[1:3] for box in third.boxes()] == [(10, 10), (10, 100), (100, 10)]


def test_an_edit_waits_while_the_disk_is_full(browser, serve, photos, monkeypatch):
    def full(descriptor):
        raise OSError(28, 'No space left on device')

    tab = Tab(browser, review := serve(photos))
    tab.name_classes('star')
    with monkeypatch.context() as patch:
        patch.setattr('os.fsync', full)
        tab.drag(10, 10, 50, 50)
        expect(tab['#trouble']).to_contain_text('No space left')
        assert review.saved()['annotations'] == []
    assert tab.boxes() == [('star', 10, 10, 50, 50, 'drawn')]


def test_names_stay_text_and_a_removed_class_comes_back(browser, serve, photos):
    name, file = '<img src=x onerror=alert(1)>', '<b>&"#%?.png'
    (photos / '0001.png').rename(photos / file)
    tab = Tab(browser, serve(photos), file)
    tab.name_classes(name)
    tab.drag(10, 30, 90, 90)
    for selector, text in (('.class .name', name), ('.box', name), ('#name', file)):
        expect(tab[selector]).to_have_text(text)
    tab['.change'].click()
    tab['#class-text'].fill('none')
    tab.press('Enter')
    expect(tab['#class-error']).to_contain_text('needs no class')
    tab['#class-text'].fill('star: a yellow star')
    tab.press('Enter')
    expect(tab['.box']).to_have_text('star')
    tab['.change'].click()
    tab.page.get_by_text('Remove, with its 1 box').click()
    expect(tab['#class-dialog']).to_be_hidden()
    assert tab.boxes() == []
    tab.press('Control+z')
    expect(tab['.box']).to_have_text('star')
    assert tab.boxes() == [('star', 10, 30, 90, 90, 'drawn')]


def test_each_photo_comes_once_and_a_damaged_one_says_so(browser, serve, photos):
    (photos / '0002.png').write_bytes((photos / '0002.png').read_bytes()[:300])
    tab = Tab(browser, serve(photos), '0002.png')
    expect(tab['#notice']).to_contain_text('0002.png is not a readable photo')
    tab.name_classes('star')
    tab.press('Enter', 'n')
    seen = ['', '0002.png']
    for _ in range(5):
        tab.page.wait_for_function(
            "seen => !seen.includes(document.getElementById('name').textContent)", arg=seen
        )
        seen.append(tab['#name'].text_content())
        tab.press('Enter')
    expect(tab['#tally']).to_have_text('5 of 6 photos complete')
    assert sorted(image['file_name'] for image in tab.saved()['images']) == sorted(seen[2:])


def test_from_a_bare_folder_to_a_model(browser, serve, photos, monkeypatch):
    monkeypatch.setattr('mmdet_anyshot.review.fits.fit', review_fits.short)
    truth = json.loads((truth_file := photos.with_suffix('.json')).read_text())
    names = {item['id']: item['name'] for item in truth['categories']}
    tab = Tab(browser, review := serve(photos))
    tab.name_classes(', '.join(names.values()))
    tab.page.get_by_text('All', exact=True).click()
    expect(tab['.thumbnail']).to_have_count(6)
    for image in truth['images'][:5]:
        expect(tab['#name']).to_have_text(image['file_name'])
        for item in (a for a in truth['annotations'] if a['image_id'] == image['id']):
            x, y, width, height = item['bbox']
            tab.press(str(item['category_id']))
            tab.drag(x, y, x + width, y + height)
        tab.press('Enter')
    tab['#fit'].click()
    expect(tab['#fitting']).to_be_visible()
    tab.press('Shift+Digit1')
    assert tab.saved()['images'][-1]['reviewed']['tags'] == {'ball': 'present'}
    expect(tab['#fitting']).to_be_hidden(timeout=400_000)
    assert not review.session.fits.error
    shown = {box[0] for box in tab.boxes()}
    assert set(tab['#verdicts bdi'].all_text_contents()) >= shown
    tab['#min-score'].fill('0.1')
    expect(tab['.box.guess']).not_to_have_count(0)
    for kind in ('labels', 'model'):
        with tab.page.expect_download() as download:
            tab[f'#download-{kind}'].click()
        download.value.save_as(photos.with_name(download.value.suggested_filename))
    assert photos.with_name('labels.json').read_bytes() == review.file.read_bytes()
    zipfile.ZipFile(photos.with_name('model.zip')).extractall(photos.parent)
    assert anyshot.evaluate(photos.with_name('model'), photos, boxes=truth_file).ap50 > 30
    expect(Tab(browser, serve(photos))['#verdicts li']).not_to_have_count(0)


def test_a_fit_from_names_shows_progress_can_be_stopped_and_may_die(
    browser, serve, photos, monkeypatch
):
    monkeypatch.setattr('mmdet_anyshot.review.fits.fit', review_fits.stalling)
    tab = Tab(browser, review := serve(photos))
    expect(tab['#fit']).to_be_disabled()
    tab.name_classes('star')
    tab.name_classes('kite: a violet diamond')
    tab.page.get_by_role('button', name='Fit from names').click()
    tab['#stop'].click()
    expect(tab['#fit']).to_be_visible()
    expect(tab['#fit-error']).to_be_hidden()
    tab['#fit'].click()
    expect(tab['#fit-stage']).to_contain_text('Stalling', timeout=200_000)
    asked = json.loads(review.file.with_name('asked.json').read_text())
    assert asked['classes'] == ['star', 'kite: a violet diamond'] and 'boxes' not in asked
    review.file.with_name('die').touch()
    expect(tab['#fit-error']).to_contain_text('ended early')
