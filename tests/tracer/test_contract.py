import swaycheck
from swaycheck._contract import recording


def test_a_decorated_function_tells_its_recorded_name():
    def place_order():
        pass

    assert recording.traced_name(place_order) is None
    assert recording.traced_name(swaycheck.tool(name="trade")(place_order)) == "trade"


def test_the_engine_can_tell_whether_answers_are_recorded(monkeypatch):
    assert recording.records_content()
    monkeypatch.setenv(recording.CONTENT_VARIABLE, "false")
    assert not recording.records_content()


def test_patches_are_told_apart_from_the_libraries_that_they_patch():
    assert recording.is_patch_module("swaycheck._integrations.urllib")
    assert not recording.is_patch_module("urllib.request")
