import pytest

import rigs


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    rigs.write_demo_assets(folder)
    return folder


@pytest.fixture(scope="session")
def slim(demo):
    return rigs.load_body(demo / "bodies/slim.glb")


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
