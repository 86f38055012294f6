import pytest
from huggingface_hub import constants, hf_api

from tests.support.hub_server import HubServer


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """In place of the Hub, with an empty cache."""
    server = HubServer()
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub cache"),
        "HF_HUB_OFFLINE": False,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(hf_api.api, "endpoint", server.url)
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", str(tmp_path / "hub assets"))
    monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # it would keep its first address
    yield server
    server.shutdown()
    server.server_close()
