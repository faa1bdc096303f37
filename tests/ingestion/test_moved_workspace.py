"""`docs sync` finds a folder's docs again after the folder or its workspace has moved."""

import shutil

import pytest
import typer

from tests.support.feeds import DATA, add, as_first_released, audiences, texts


@pytest.fixture
def stocked(desk):
    shutil.copytree(DATA / "moved-workspace/docs", desk.folder / "docs")
    add(desk, "docs", "public")
    return desk


def relocate(desk, tmp_path, how=shutil.move):
    desk.restart()
    desk.folder = how(desk.folder, tmp_path / "moved")
    desk.variables["DESKHAND_WORKSPACE"] = str(desk.folder)


@pytest.mark.parametrize("how", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("released", [False, True])
def test_a_deleted_page_goes_after_a_move(stocked, tmp_path, new_database, capsys, how, released):
    stocked.write("staff/door.md", "The door code is 7741.")
    add(stocked, "staff", "internal")
    if released:
        as_first_released(stocked, new_database())
    relocate(stocked, tmp_path, how)
    (stocked.folder / "docs/returns-old.md").unlink()
    stocked.write("staff/alarm.md", "The alarm code is 1234.")

    add(stocked, "docs", prune=True)
    assert "1 unchanged, 1 removed" in capsys.readouterr().out
    add(stocked, "staff", prune=True)

    assert audiences(stocked) == {"contact": "public", "door": "internal", "alarm": "internal"}


def test_it_goes_even_if_no_page_is_left_as_it_was(stocked, tmp_path, new_database):
    as_first_released(stocked, new_database())
    relocate(stocked, tmp_path)
    shutil.rmtree(stocked.folder / "docs")
    stocked.write("docs/hours.md", "---\naudience: public\n---\nWe are open on weekdays.")

    add(stocked, "docs", prune=True)

    assert audiences(stocked) == {"hours": "public"}


def test_a_renamed_folder_is_followed(stocked):
    (stocked.folder / "docs").rename(stocked.folder / "help")
    (stocked.folder / "help/returns-old.md").unlink()

    add(stocked, "help", prune=True)

    assert audiences(stocked) == {"contact": "public"}


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("inside_workspace", [False, True])
def test_a_guessed_move_passes_on_no_audience(
    desk, tmp_path, new_database, released, inside_workspace
):
    site = shutil.copytree(DATA / "moved-workspace/docs", tmp_path / "site/docs")
    add(desk, site, "public")
    if released:
        as_first_released(desk, new_database())
    wiki = shutil.move(site, desk.folder / "docs" if inside_workspace else tmp_path / "wiki/docs")
    (wiki / "door.md").write_text("The door code is 7741.")
    (wiki / "returns-old.md").write_text("The alarm code is 1234.")

    for _ in range(2):
        with pytest.raises(typer.Exit):
            add(desk, wiki)

    assert audiences(desk) == {"contact": "public", "returns-old": "public"}
    assert "1234" not in texts(desk)["returns-old"]


def test_a_restricted_folder_does_not_fall_to_a_public_default_after_a_move(desk):
    with (desk.folder / "deskhand.toml").open("a") as settings:
        settings.write('\n[docs]\naudience = "public"\n')
    desk.restart()
    desk.write("members/prices.md", "Members pay half.")
    add(desk, "members", "customers")
    (desk.folder / "members").rename(desk.folder / "club")
    desk.write("club/door.md", "The door code is 7741.")

    for _ in range(2):
        add(desk, "club", prune=True)
        assert audiences(desk) == {"prices": "customers", "door": "internal"}


def test_another_folder_of_the_same_name_lends_nothing_and_loses_nothing(desk, tmp_path):
    export = shutil.copytree(DATA / "moved-workspace/docs", tmp_path / "docs")
    add(desk, export, "public")
    shutil.rmtree(export)
    desk.write("docs/contact.md", "The director's mobile number is 0170 555.")

    with pytest.raises(typer.Exit):
        add(desk, "docs", prune=True)

    assert audiences(desk) == {"contact": "public", "returns-old": "public"}


def test_syncing_a_folder_removes_what_was_added_by_a_path_inside_it(desk):
    for name in ("single", "help/kept", "help/deleted"):
        desk.write(f"kb/{name}.md", f"This is the {name} page.")
    add(desk, "kb/single.md", "public")
    add(desk, "kb/help", "public")
    for name in ("single", "help/deleted"):
        (desk.folder / f"kb/{name}.md").unlink()

    add(desk, "kb", "public", prune=True)

    assert audiences(desk).keys() == {"kept", "help/kept"}
