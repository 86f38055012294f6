import io

from PIL import Image

from changeboard.project.api import Project
from changeboard.project.gallery.exchange import GalleryFile, read_gallery
from changeboard.project.review.scenes import Scenes
from changeboard.project.workspace import Workspace
from tests.support.building import add_pair, add_region, vote
from tests.support.team import Person, add_accounts


def test_an_imported_example_is_shown_corrected_and_retired_but_is_no_pair(workspace, project, tmp_path):
    source = Workspace.create(tmp_path / "source")
    vote(source, add_region(source, add_pair(source, "elsewhere"), 0))
    GalleryFile(Project(source)).export(tmp_path / "gallery.parquet")
    GalleryFile(project).import_rows(read_gallery(tmp_path / "gallery.parquet"))
    add_accounts(workspace)
    reviewer = Person(workspace, "reviewer")

    [example] = reviewer.get("gallery")["examples"]
    card = reviewer.get(f"cards/{example['id']}")["card"]
    assert card["pair"]["example"] and card["source"] == "imported"
    for address in (*card["images"], card["map"], f"api/regions/{card['id']}/thumbnail.png"):
        assert Image.open(io.BytesIO(reviewer.client.get(address).content)).format == "PNG"

    assert reviewer.vote(card["id"], class_name="tree", overrules=True)["stored"]
    assert reviewer.post("gallery/retire", region_id=card["id"], retired=True) == {}
    [retired] = reviewer.get("gallery?group=retired")["examples"]
    assert (retired["class_name"], retired["source"]) == ("tree", "human")

    assert Scenes(project).listing() == [] == reviewer.cards(states=["accepted"])
    assert "no pair" in reviewer.get(f"scenes/{card['pair_id']}")["error"]
