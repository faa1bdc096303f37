import pytest

from deskhand.domain.util.strings import one_line


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a  short\nline", "a short line"),
        ("exactly twelve", "exactly…"),
        ("配送" * 20, "配送配送配送配送配送配…"),
    ],
)
def test_one_line_keeps_the_start_of_any_text(text, line):
    assert one_line(text, 12) == line
