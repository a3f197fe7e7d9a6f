"""A Markdown rewrite that gives the start of its file and new sections, and then stops."""


def with_the_rest(name: str, old: str, new: str) -> tuple[str, list[str]]:
    """`new` and the sections of `old` after it, and their headings. Else `new` and none."""
    if not name.lower().endswith(".md"):
        return new, []
    had, has = _headings(old), _headings(new)
    lost = {at: heading for at, heading in had.items() if heading not in has.values()}
    added = [at for at, heading in has.items() if heading not in had.values()]
    if not lost or not added or len(lost) != sum(at >= min(lost) for at in had):
        return new, []
    old_lines, first = old.split("\n"), min(lost)
    start = "\n".join(old_lines[:first]).split()
    if not start or start != "\n".join(new.split("\n")[: added[0]]).split():
        return new, []
    body = "\n".join(new.split("\n")[added[0] + 1 :]).split()
    if body and " ".join(body) in " ".join(old.split()):
        return new, []  # a heading was reworded
    return new.rstrip("\n") + "\n\n" + "\n".join(old_lines[first:]), list(lost.values())


def _headings(text: str) -> dict[int, str]:
    """By line, counted from 0."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("zero").enable(["heading", "fence"]).parse(text)
    return {
        token.map[0]: tokens[at + 1].content
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    }
