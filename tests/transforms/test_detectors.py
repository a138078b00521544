import subprocess

from odd_core.detection.detector import Detector
from odd_core.detection.types import DetectSettings, Effort
from odd_core.kernels import NotCompiledError
from odd_transforms import detectors


def test_kernels_that_the_cache_lacks_are_compiled_by_another_process(model, monkeypatch):
    children, run = [], subprocess.run

    def warm_up(_detector):
        if not children:
            raise NotCompiledError

    def run_child(*arguments, **options):
        children.append(run(*arguments, **options))
        return children[-1]

    monkeypatch.setattr(Detector, "warm_up", warm_up)
    monkeypatch.setattr(subprocess, "run", run_child)
    monkeypatch.setattr(detectors, "_detectors", {})
    arguments = model, detectors.shared_model(model), DetectSettings(effort=Effort.FAST)
    assert detectors.shared_detector(*arguments) is detectors.shared_detector(*arguments)
    assert [(child.returncode, child.stderr) for child in children] == [(0, b"")]
