import json
import re
import socket
from datetime import timedelta
from urllib.parse import urlsplit

import numpy as np
import pillow_heif
import pytest
import requests
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from odd_core.imaging.decode import decode
from odd_core.io import files
from odd_core.pages.gallery import objects_to_learn
from odd_core.pages.review.publisher import Publisher
from odd_core.pages.review.server import create_app
from odd_core.pages.review.session import Session
from odd_core.storage.results.corrected import CorrectedResults
from tests import clips, pictures
from tests.handmade import found, store

LINK = "http://127.0.0.1:8000/token/"
FINDS = [found("soda"), found("beer", 0.3), found("soda", 0.6, (200.0, 100.0, 100.0, 150.0))]


def client_of(results):
    corrected = CorrectedResults.open(str(results))
    return create_app(Session(corrected, lambda _: None), Publisher(corrected, print), "token", "ticket").test_client()


def data_of(client):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', client.get(LINK).text)[1])


def targets_of(data):
    return [[photo[2], find[0]] for photo in data["photos"] for find in photo[5]]


def plain(grey):
    return np.full((300, 400, 3), grey, np.uint8)


def test_only_its_own_page_is_answered(review, tmp_path):
    store(tmp_path, "/shop", {"a.jpg": FINDS})
    link = review(tmp_path).link
    parts, http = urlsplit(link), requests.Session()
    http.trust_env = False
    origin = f"http://{parts.netloc}"
    assert parts.hostname == "127.0.0.1"
    action = {"action": "reject", "finds": targets_of(data_of(client_of(tmp_path)))}

    def statuses(address, **headers):
        return http.get(address, headers=headers).status_code, http.post(
            f"{address}marks", json=action, headers=headers
        ).status_code

    assert statuses(f"{origin}/") == statuses(f"{link[:-2]}é/") == (403, 403)
    assert statuses(link, Host=f"photos.example:{parts.port}") == (403, 403)
    for stranger in ("http://photos.example", "null", "http://127.0.0.1:1"):
        assert statuses(link, Origin=stranger) == (403, 403)
    assert http.post(f"{link}marks", data=json.dumps(action)).status_code == 415
    assert CorrectedResults.open(str(tmp_path)).marks() == []
    assert statuses(link, Origin=origin) == (200, 200)


def test_the_browsers_link_works_once(tmp_path):
    store(tmp_path, "/shop", {})
    client, link = client_of(tmp_path), LINK.replace("token", "ticket")
    assert client.get(link).location == "/token/"
    assert client.get(link).status_code == 403


def test_no_other_file_is_served(tmp_path):
    photo = tmp_path / "shop/a.jpg"
    files.write(str(photo), pictures.encode(plain(50)))
    store(tmp_path, tmp_path / "shop", {"a.jpg": FINDS})
    client = client_of(tmp_path)
    picture, whole = data_of(client)["photos"][0][2], "?region=0,0,400,300&side=400"
    for path in ("latest-run.json", "thumbnails/..%2Flatest-run.json", f"photos/{photo}{whole}", "static/a.jpg"):
        assert client.get(LINK + path).status_code == 404
    assert client.get(f"{LINK}photos/a.jpg{whole}").status_code == 409
    for query in ("?region=0,0,401,300&side=9", "?region=0,0,9,9&side=99999", "?side=9", f"{whole}&frame=nan"):
        assert client.get(f"{LINK}photos/{picture}{query}").status_code == 400
    files.write(str(photo), pictures.encode(plain(200)))
    assert "has changed" in client.get(f"{LINK}photos/{picture}{whole}").text


@pytest.mark.parametrize(
    "action",
    [
        [],
        {"action": "confirm", "finds": []},
        {"action": "confirm", "finds": [[[], 1]]},
        {"action": "confirm", "finds": [["nothing", 1]]},
        {"action": "rename", "object": "wine"},
        {"action": "draw", "box": [500, 0, 10, 10]},
        {"action": "draw", "box": [10, 10, -5, -5]},
        {"action": "draw", "box": [0, 0, 10**400, 10]},
        {"action": "draw", "page": 0},
    ],
)
def test_a_bad_action_stores_nothing(tmp_path, action):
    store(tmp_path, "/shop", {"a.jpg": FINDS})
    client = client_of(tmp_path)
    finds = targets_of(data_of(client))
    usual = {
        "finds": finds,
        "picture": finds[0][0],
        "object": "beer",
        "box": [0, 0, 9, 9],
        "page": None,
        "moment": None,
    }
    assert client.post(f"{LINK}marks", json=action and usual | action).status_code in (400, 409)
    assert CorrectedResults.open(str(tmp_path)).marks() == []


def test_heic_pages_and_video_frames_are_shown_from_disks_and_buckets(folder, tmp_path):
    pillow_heif.from_bytes("RGB", (400, 300), plain(40).tobytes()).save(tmp_path / "source.heic")
    clips.write_clip(tmp_path / "source.mp4", [plain(0)] * 10 + [plain(200)] * 10)
    contents = {
        "a.heic": (tmp_path / "source.heic").read_bytes(),
        "b.tif": pictures.encode_all([plain(0), plain(120)], "TIFF"),
        "c.mp4": (tmp_path / "source.mp4").read_bytes(),
    }
    for name, data in contents.items():
        files.write(f"{folder}/shop/{name}", data)
    photos = {"a.heic": [], "b.tif": [found("soda", page=2)], "c.mp4": [found("soda", moment=1.5, times=(1, 2))]}
    store(f"{folder}/results", f"{folder}/shop", photos)
    client = client_of(f"{folder}/results")
    data = data_of(client)
    for photo, frame, grey in zip(data["photos"], ("", "&frame=2", "&frame=1.5"), (40, 120, 200), strict=True):
        shown = decode(client.get(f"{LINK}photos/{photo[2]}?region=40,30,80,60&side=400{frame}").data, 400)
        assert (shown.width, shown.height, shown.gray.mean()) == (80, 60, pytest.approx(grey, abs=6))

    client.post(f"{LINK}marks", json={"action": "reject", "finds": targets_of(data)})
    assert not any(row.detections for row in CorrectedResults.open(f"{folder}/results").rows())
    assert client.get(f"{LINK}status?version={data['version']}").json["outdated"] is False


KINDS = st.sampled_from(["confirm", "reject", "rename", "clear", "draw", "undo"])


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(KINDS, st.integers(0, 9), st.sampled_from(["beer", "soda"])), max_size=10))
def test_undo_restores_each_earlier_state_and_totals_keep_up(tmp_path_factory, actions):
    folder = tmp_path_factory.mktemp("results")
    for name in ("a.jpg", "copy.jpg"):
        files.write(f"{folder}/shop/{name}", b"the same")
    store(folder, folder / "shop", {"a.jpg": FINDS, "copy.jpg": FINDS})
    client, history = client_of(folder), []

    def state():
        corrected = CorrectedResults.open(str(folder))
        verdicts = corrected.verdicts(next(corrected.results.rows()))
        return sorted((find.object, find.box, str(shows)) for find, _, shows in verdicts)

    for kind, number, name in [*actions, *[("undo", 0, "")] * len(actions)]:
        targets, before = targets_of(data_of(client)), state()
        marks = CorrectedResults.open(str(folder)).marks()
        drawn = {"picture": targets[0][0], "box": [30 * number, 30, 80, 60], "page": None, "moment": None}
        action = {"action": kind, "finds": [targets[number % len(targets)]], "object": name} | drawn
        update = client.post(f"{LINK}marks", json=action).json
        if kind == "undo":
            assert state() == (history.pop() if history else before)
        elif CorrectedResults.open(str(folder)).marks() != marks:
            history.append(before)
    assert not actions or update["totals"] == data_of(client_of(folder))["totals"]


def test_there_is_enough_to_learn_from_three_new_marks_on_finds(tmp_path):
    store(tmp_path, "/shop", {f"{n}.jpg": [found("soda")] for n in range(3)})
    corrected = CorrectedResults.open(str(tmp_path))
    rows = list(corrected.results.rows())
    whole = corrected.add([corrected.new_mark(row, "beer", True) for row in rows])
    marks = whole.add([corrected.new_mark(row, "soda", False, row.detections[0]) for row in rows]).marks()
    assert objects_to_learn(marks, marks[0].time - timedelta(1)) == ["soda"]
    assert objects_to_learn(marks, marks[3].time) == []
    store(tmp_path, "/shop", {})
    assert data_of(client_of(tmp_path))["learnable"] == ["Café Soda"]
    store(tmp_path, "/shop", {}, model="m2")
    assert data_of(client_of(tmp_path))["learnable"] == []


def test_a_port_in_use_and_a_folder_without_results_are_errors(odd, tmp_path):
    assert "no results here" in odd("review", tmp_path, code=1).stderr
    store(tmp_path, "/shop", {})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another with --port" in odd("review", tmp_path, "--port", taken.getsockname()[1], code=1).stderr
