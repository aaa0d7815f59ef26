from pathlib import Path

import yaml

from daypack.models.providers import PROVIDERS

ROOT = Path(__file__).parents[2]


def test_every_providers_settings_reach_the_container_only_where_they_are_set():
    passed = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["daypack"]["environment"]
    wanted = {"HF_TOKEN", *(f"{name.upper()}_{setting}" for name in PROVIDERS for setting in ("API_KEY", "BASE_URL"))}
    assert wanted <= {name for name, value in passed.items() if value is None}
