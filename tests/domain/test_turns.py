from deskhand.domain.conversation.transitions.common import with_turn
from deskhand.domain.payloads import Turn


def kept(text):
    return with_turn((), Turn(author="customer", text=text))[0].text


def test_a_turn_keeps_its_lines_and_is_cut_after_a_whole_sentence():
    signed = "Where is it?\nThanks,\nPriya Nair"
    address = f"{'It is late. ' * 24}I live at 14 Marlowe Park Road, Leeds."

    assert kept(signed) == signed
    assert kept(f"{address} Please hurry.") == address
    assert len(kept("a" * 100_000)) == 1_000
