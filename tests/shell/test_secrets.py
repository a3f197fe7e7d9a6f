"""Values that are known to be secret reach neither the model, nor the screen, nor the journal."""

import random

import pytest

from tests.calls import call, command, edit, finish, read, write
from workbench.shell.secrets import MASK, Masker, Secrets
from workbench.workspace.paths import is_secret

KEY = "sk-MADEUP9f8e7d6c5b4a39281706f5e4d3c2b1a0ffeeddcc"


def test_a_stream_is_masked_however_it_is_split():
    chance, replacements = random.Random(1), {"abab": "1", "abc": "2", "cca": "3"}
    for _ in range(300):
        text = "".join(chance.choices("abc ", k=30))
        masker, cuts = Masker(replacements), sorted(chance.sample(range(30), 6))
        pieces = [masker.feed(text[a:b]) for a, b in zip([0, *cuts], [*cuts, 30], strict=True)]
        shown = "".join(pieces) + masker.feed("", final=True)
        assert not any(secret in shown for secret in replacements), text
        assert shown.count(" ") == text.count(" ")


def test_secrets_are_known_by_their_names_and_places_and_ordinary_values_stay(project, monkeypatch):
    hidden = {
        "SOME_API_KEY": "sk-Made-Up-1", "GH_TOKEN": "made22", "PGPASSWORD": "made up 333",
        "SIGNING_SECRET": "first-line-4444\nsecond-line-4444",
    }  # fmt: skip
    plain = {"MAX_TOKENS": "100000000", "KEYMAP": "us-international", "SSH_KEY": str(project.root)}
    for name, value in (hidden | plain).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("DATABASE_URL", "postgres://app:Made%40up5555@db/app")
    project[".env"] = (
        "\ufeffexport STRIPE_KEY='sk_madeup_66'\r\nHOST=localhost\r\nPASS=changeme1\r\n"
    )
    project[".env.example"] = "PASS=changeme1\n"
    project["deploy/secrets.json"] = '{"a": {"password": "MadeUp777", "user": "administrator"}}'
    project[".git/config"] = '[remote "o"]\n\turl = https://u:MadeUp8888@example.invalid/r\n'
    secrets = Secrets(project.root)
    secrets.add({"Authorization": "Bearer MadeUp99999"})
    secrets.refresh()
    values = [*hidden.values(), "second-line-4444", "Made@up5555", "sk_madeup_66", "MadeUp777"]
    for value in (*values, "MadeUp8888", "MadeUp99999"):
        assert secrets.masked(f"<{value}>") == f"<{MASK}>"
    for value in (*plain.values(), "localhost", "changeme1", "administrator"):
        assert Masker(secrets.known).feed(value, final=True) == value


async def test_no_output_carries_one_to_the_model_or_the_journal(
    agent, server, project, home, monkeypatch
):
    monkeypatch.setenv("SOME_API_KEY", "MadeUp-1111")
    monkeypatch.setenv("DB_PASSWORD", "madeup")
    project[".env"] = "TOKEN=MadeUp-2222\n"
    server.play(
        command("env; cat .env; echo $SOME_API_KEY > out.txt"),
        read("out.txt"),
        call("search_files", path=".", regex="Up-"),
        write("out.txt", f"{MASK}\nmore\n"),
        finish(),
        finish(),
    )
    await agent.do()
    await agent.session.shell("printenv SOME_API_KEY")
    await agent.do("See @out.txt")
    journals = "".join(path.read_text() for path in home.rglob("*.jsonl"))
    for seen in (str(server.chats), str(agent.events), journals):
        assert "MadeUp-" not in seen and "madeup" not in seen and f"SOME_API_KEY={MASK}" in seen
    assert agent.states[:4] == ["done"] * 3 + ["failed"] and project["out.txt"] == "MadeUp-1111\n"


async def test_a_secret_file_that_the_user_lets_the_model_read_is_shown(agent, server, project):
    project[".env"] = "TOKEN=MadeUp-2222\n"
    server.play(read(".env"), finish())
    await agent.do()
    assert len(agent.reviews) == 1 and "MadeUp-2222" in agent.results[0].output


@pytest.mark.parametrize(
    ("setting", "line"),
    [
        ("AUTH_URL=http://localhost:3000", 'API = "http://localhost:3000/api"'),
        ("TOKEN_HASH=sha256", "digest = hashlib.sha256(data)"),
        ("PARTITION_KEY=customerId", 'name = order["customerId"]'),
    ],
)
async def test_what_stands_in_an_ordinary_file_is_no_secret(agent, server, project, setting, line):
    project[".env"], project["a.py"] = f"{setting}\n", f"{line}\n"
    server.play(read("a.py") + command("cat a.py"), edit("a.py", line, f"{line}  # seen"))
    await agent.do()
    assert all(line in result.output for result in agent.results[:2])
    assert project["a.py"] == f"{line}  # seen\n"


@pytest.mark.parametrize(
    "reply",
    [write("a.txt", f"{MASK}\n"), command(f"echo '{MASK}' > a.txt"), write(f"{MASK}.txt", "1\n")],
)
async def test_the_mask_never_lands_however_often_it_is_sent(agent, server, project, reply):
    server.play(reply, reply)
    await agent.do()
    assert agent.states == ["failed"] * 2 and not project.state()


async def test_no_event_holds_a_known_key(agent, server, project, home):
    project[".env"] = f"API_KEY={KEY}\n"
    server.play(command(f"echo {KEY} > a.txt"), write("b.txt", KEY), finish(f"It is {KEY}."))
    server.letters_per_token = 1000
    ending = await agent.do()
    journals = "".join(path.read_text() for path in home.rglob("*.jsonl"))
    assert KEY not in f"{ending}{agent.events}{journals}" and project["a.txt"] == f"{KEY}\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("app/.pgpass", "localhost:5432:shop:me:MADEUPb2pw\n"),
        (
            "app/secrets.yml",
            "tokens:\n  - MADEUP-one\n  - 'MADEUP-two'\nmore: [MADEUP3, MADEUP4]\n",
        ),
        ("app/secrets.yaml", "env:\n  - name: DB_PASSWORD\n    value: MADEUP-five\n"),
        ("app/secrets.json", '{"keys": [\n  "MADEUP-six",\n  "MADEUP-seven"\n]}'),
        (".env", f"API_KEY={KEY}\n"),
    ],
)
def test_the_values_of_a_secret_file_are_known_in_any_layout(project, name, text):
    project[name], project[".git/HEAD"], project["app/a.py"] = text, "", ""
    secrets = Secrets(project.root / "app")
    secrets.refresh()
    assert "MADEUP" not in Masker(secrets.known).feed(text, final=True)


def test_the_ends_of_a_shortened_key_are_hidden(project):
    project[".env"] = f"API_KEY={KEY}\n"
    secrets = Secrets(project.root)
    secrets.refresh()
    shown = secrets.masked(f"assert '{KEY[:12]}...{KEY[-13:]}' == ''")
    assert shown == f"assert 'sk-M{MASK}...{MASK}c' == ''"


def test_secret_files_are_known_under_their_usual_names():
    secret = """.env-prod .env~ .env.local.bak .env_staging .dev.vars terraform.tfstate.backup
        a/id_rsa.old #.env# server.key.orig prod.tfvars.json .kube/config secrets.prod.yaml"""
    plain = """.env.example .env-sample .env.local.example .dev.vars.example environment.py
        id_rsa.pub keys.py secrets.py credentials.go env.d.ts .environment/a.py"""
    assert [name for name in (secret + " " + plain).split() if is_secret(name)] == secret.split()
