"""More seen tasks that change files, small and long."""

from .task import Task

RESOURCES = [
    "author", "book", "branch", "member", "loan", "fine", "hold", "shelf", "publisher", "genre",
    "review", "event", "room", "booking", "donation", "supplier", "invoice", "volunteer",
]  # fmt: skip


def client() -> str:
    text = (
        '"""A client for the library\'s web service."""\n\n\n'
        "class Client:\n    def __init__(self, send):\n        self.send = send\n"
    )
    for name in RESOURCES:
        for verb, method in (("get", "GET"), ("delete", "DELETE")):
            text += (
                f"\n    def {verb}_{name}(self, key):\n"
                f'        path = f"/{name}/{{key}}"\n'
                f'        return self.send("{method}", path, timeout=10)\n'
            )
    return text


TASKS = [
    Task(
        name="playlist-length",
        kind="edit",
        prompt="I'd like to know how long a playlist runs. Give Playlist in playlist.py a "
        "total_seconds() method that adds up all its tracks.",
        files={
            "playlist.py": """
                class Playlist:
                    def __init__(self, name):
                        self.name = name
                        self.tracks = []

                    def add(self, title, seconds):
                        self.tracks.append({"title": title, "seconds": seconds})

                    def titles(self):
                        return [track["title"] for track in self.tracks]
            """
        },
        named=["playlist.py"],
        check="""
            from playlist import Playlist
            mix = Playlist("Road")
            same(mix.total_seconds(), 0)
            mix.add("Dawn", 200)
            mix.add("Dusk", 145)
            same([mix.total_seconds(), mix.titles(), mix.name], [345, ["Dawn", "Dusk"], "Road"])
        """,
        solution={
            "playlist.py": (
                "    def titles",
                "    def total_seconds(self):\n"
                '        return sum(track["seconds"] for track in self.tracks)\n\n    def titles',
            )
        },
    ),
    Task(
        name="js-search-case",
        kind="edit",
        prompt="searchContacts in contacts.js shouldn't care about upper or lower case, people "
        'type "ali" and expect to find Alice',
        files={
            "contacts.js": """
                function searchContacts(contacts, query) {
                  return contacts.filter((contact) => contact.name.includes(query));
                }

                function favorites(contacts) {
                  return contacts.filter((contact) => contact.starred);
                }

                module.exports = { searchContacts, favorites };
            """
        },
        named=["contacts.js"],
        check="""
            people = [{"name": "Alice"}, {"name": "Bob", "starred": True}, {"name": "Natalie"}]
            alice, bob, natalie = people
            given = json.dumps(people)
            same(node("contacts.js", f"m.searchContacts({given}, 'ali')"), [alice, natalie])
            same(node("contacts.js", f"m.searchContacts({given}, 'BOB')"), [bob])
            same(node("contacts.js", f"m.favorites({given})"), [bob])
        """,
        solution={
            "contacts.js": (".includes(query)", ".toLowerCase().includes(query.toLowerCase())")
        },
    ),
    Task(
        name="long-timeout",
        kind="long",
        prompt="get_booking keeps timing out. Bump its timeout to 45 in client.py and leave the "
        "other calls as they are.",
        files={"client.py": client()},
        named=["client.py"],
        check=f"""
            from client import Client
            client = Client(lambda method, path, timeout: (method, path, timeout))
            for name in {RESOURCES}:
                path, seconds = "/" + name + "/3", 45 if name == "booking" else 10
                same(getattr(client, "get_" + name)(3), ("GET", path, seconds))
                same(getattr(client, "delete_" + name)(3), ("DELETE", path, 10))
        """,
        solution={
            "client.py": (
                '/booking/{key}"\n        return self.send("GET", path, timeout=10',
                '/booking/{key}"\n        return self.send("GET", path, timeout=45',
            )
        },
    ),
    Task(
        name="rename-constant",
        kind="rename",
        prompt="LIM is a terrible name. Call it MAX_GUESTS instead, both in rules.py and where "
        "door.py uses it.",
        files={
            "rules.py": 'LIM = 40\nCLOSING_TIME = "23:00"\n',
            "door.py": """
                from rules import CLOSING_TIME, LIM


                def seats_left(guests):
                    return LIM - guests


                def sign():
                    return f"Open until {CLOSING_TIME}"
            """,
        },
        named=["rules.py", "door.py"],
        check="""
            import rules
            same(rules.MAX_GUESTS, 40)
            rules.MAX_GUESTS = 50
            import door
            same([door.seats_left(15), door.sign()], [35, "Open until 23:00"])
            assert not hasattr(rules, "LIM") and not hasattr(door, "LIM")
        """,
        solution={"rules.py": ("LIM", "MAX_GUESTS"), "door.py": ("LIM", "MAX_GUESTS")},
    ),
    Task(
        name="remove-debug-prints",
        kind="remove",
        prompt="I left two DEBUG prints in scores.py by accident. Get rid of them, the rest of "
        "the output should stay.",
        files={
            "scores.py": """
                def winner(scores):
                    print("DEBUG scores:", scores)
                    best = max(scores, key=scores.get)
                    print("DEBUG best:", best)
                    return best


                if __name__ == "__main__":
                    print("Winner:", winner({"Ida": 12, "Omar": 17}))
            """
        },
        named=["scores.py"],
        check="""
            same(python("scores.py"), "Winner: Omar")
            from scores import winner
            same(winner({"Kim": 3, "Lee": 1}), "Kim")
            assert not re.search("print.*DEBUG", read("scores.py")), "only commented out"
        """,
        solution={
            "scores.py": (
                '    print("DEBUG scores:", scores)\n    best = max(scores, key=scores.get)\n'
                '    print("DEBUG best:", best)\n',
                "    best = max(scores, key=scores.get)\n",
            )
        },
    ),
    Task(
        name="ini-mail",
        kind="config",
        prompt="We switched mail providers. In settings.ini the mail host is now "
        "smtp.example.net, and that section also needs retries = 3.",
        files={
            "settings.ini": """
                [mail]
                host = mail.example.org
                sender = news@example.org

                [cache]
                host = localhost
                minutes = 15
            """
        },
        named=["settings.ini"],
        check="""
            import configparser
            settings = configparser.ConfigParser()
            settings.read_string(read("settings.ini"))
            mail = {"host": "smtp.example.net", "sender": "news@example.org", "retries": "3"}
            cache = {"host": "localhost", "minutes": "15"}
            got = {name: dict(settings[name]) for name in settings.sections()}
            same(got, {"mail": mail, "cache": cache})
        """,
        solution={"settings.ini": ("mail.example.org", "smtp.example.net\nretries = 3")},
    ),
    Task(
        name="shortcut-row",
        kind="markdown",
        prompt="The table in docs/shortcuts.md is missing Ctrl+P, which is Print. Can you add a "
        "row for it?",
        files={
            "docs/shortcuts.md": """
                # Shortcuts

                | Keys   | Action |
                | ------ | ------ |
                | Ctrl+O | Open   |
                | Ctrl+S | Save   |

                On a Mac, use Cmd in place of Ctrl.
            """
        },
        named=["docs/shortcuts.md"],
        check=r"""
            page = section("docs/shortcuts.md", "Shortcuts")
            table = re.search(r"(?m)(^.*\|.*\n?)+", page)[0]
            rows = [re.findall(r"[\w+]+", line) for line in table.splitlines()]
            same(rows[:2], [["Keys", "Action"], []])
            same(sorted(rows[2:]), [["Ctrl+O", "Open"], ["Ctrl+P", "Print"], ["Ctrl+S", "Save"]])
            assert "On a Mac, use Cmd in place of Ctrl." in page
        """,
        solution={"docs/shortcuts.md": ("| Ctrl+S", "| Ctrl+P | Print  |\n| Ctrl+S")},
    ),
]
