"""Calls as a model writes them."""


def call(tool, **arguments):
    inner = "".join(f"<{name}>{value}</{name}>\n" for name, value in arguments.items())
    return f"<{tool}>\n{inner}</{tool}>\n"


def write(path, content):
    return call("write_to_file", path=path, content="\n" + content)


def block(search, replace):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


def edit(path, search, replace):
    return call("replace_in_file", path=path, diff="\n" + block(search, replace))


def read(path):
    return call("read_file", path=path)


def command(text):
    return call("execute_command", command=text)


def finish(text="All done."):
    return call("attempt_completion", result=text)


def fenced(code, info="python"):
    return f"```{info}\n{code}```\n"


KILN = "def heat():\n    return 1\n\n\ndef cool():\n    return 2\n\n\nprint(heat())\n"
