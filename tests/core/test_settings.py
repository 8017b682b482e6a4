import pytest

from discharge.errors import InputError
from discharge.settings import load_settings


def test_flags_override_the_environment_which_overrides_the_file(tmp_path, monkeypatch):
    config = tmp_path / "hospital.toml"
    config.write_text('country = "ES"\nseed = 1\nrefit_every = 2\n[cohort]\nmin_age = 18\n')
    monkeypatch.setenv("DISCHARGE_COUNTRY", "PT")
    monkeypatch.setenv("DISCHARGE_SEED", "2")
    monkeypatch.setenv("DISCHARGE_MODELS", "census, lgbm")
    monkeypatch.setenv("DISCHARGE_COHORT__MAX_AGE", "90")
    settings = load_settings(config, country="br", seed=None)
    assert (settings.country, settings.seed, settings.refit_every) == ("BR", 2, 2)
    assert settings.models == ("census", "lgbm")
    assert (settings.cohort.min_age, settings.cohort.max_age) == (18, 90)


def test_a_file_from_notepad_is_read_and_its_paths_are_relative_to_it(tmp_path):
    config = tmp_path / "hospital.toml"
    config.write_bytes('\ufeffmoves = "moves.csv"\r\n[beds]\r\n"Cirurgía" = 3\r\n'.encode())
    settings = load_settings(config)
    assert settings.moves == tmp_path / "moves.csv"
    assert settings.beds == {"Cirurgía": 3}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (b"contry = 'BR'", "contry: no such setting"),
        (b"country = BR", "not valid TOML"),
        (b"[beds]\nA = -1", "beds.A"),
        (b"exclude = [{first = 2020-02-01, last = 2020-01-01}]", "before"),
        (b"# caf\xe9", "UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_fault(tmp_path, text, says):
    (tmp_path / "hospital.toml").write_bytes(text)
    with pytest.raises(InputError, match=says):
        load_settings(tmp_path / "hospital.toml")
