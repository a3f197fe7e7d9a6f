import pytest
import regex

from workbench.visible import visible

SCOTLAND = "🏴" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct\x7f")


@pytest.mark.parametrize(
    "text",
    [
        "👩\u200d💻 👨🏽\u200d🍳 ❤\ufe0f\u200d🔥 🏳\ufe0f\u200d🌈 ⚠\ufe0f 1\ufe0f\u20e3 🇯🇵",
        SCOTLAND,
        "می\u200cخواهم کتاب\u200cها API\u200cها",
        "क्\u200dष क्\u200cष র\u200d্যাব ශ්\u200dරී അവന്\u200d വന്നു",
        "葛\U000e0100城",
    ],
)
def test_ordinary_writing_is_left_alone(text):
    assert visible(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "is\u200cadmin",
        "is\u200dadmin",
        "a\ufe0f",
        "1\ufe0f",
        "x\U000e0101",
        "😀\ufe01",
        "😀\ufe0f\ufe0f",
        "😀\u200dx",
        "葛\U000e0100\U000e0101",
        "می\u200c\u200cخواهم",
        "क\u200dx",
        "🏴\U000e0072\U000e006d\U000e007f",
        "a\rb",
    ],
)
def test_what_only_hides_is_marked(text):
    assert visible(text) != text and visible(visible(text)) == visible(text)


def test_every_character_that_a_display_may_ignore_is_marked():
    everything = "".join(map(chr, range(0x110000)))
    for character in regex.findall(r"[\p{Default_Ignorable_Code_Point}\p{Cc}]", everything):
        assert character in "\n\t" or character not in visible(f"a{character}b")
