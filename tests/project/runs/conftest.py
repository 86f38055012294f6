import shutil

import pytest

from changeboard import Project
from tests.support.ponds import pond_project


@pytest.fixture(scope="session")
def built_ponds(tmp_path_factory):
    project = pond_project(tmp_path_factory.mktemp("ponds") / "workspace")
    project.run(progress=False)
    return project.path


@pytest.fixture
def ponds(built_ponds, tmp_path):
    return Project.open(shutil.copytree(built_ponds, tmp_path / "ponds"))
