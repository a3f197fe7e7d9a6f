"""More seen tasks that fix a bug."""

from .task import Task

TASKS = [
    Task(
        name="grade-boundary",
        kind="fix",
        prompt="A student with exactly 90 points got a B, but 90 and up is supposed to be an A. "
        "The code is in grades.py.",
        files={
            "grades.py": """
                def letter(points):
                    if points > 90:
                        return "A"
                    if points >= 80:
                        return "B"
                    if points >= 70:
                        return "C"
                    return "F"


                def passed(points):
                    return letter(points) != "F"
            """
        },
        named=["grades.py"],
        check="""
            from grades import letter, passed
            same("".join(map(letter, [100, 90, 89.5, 80, 79, 70, 69])), "AABBCCF")
            assert passed(70) and not passed(69)
        """,
        solution={"grades.py": ("> 90", ">= 90")},
    ),
    Task(
        name="traceback-key",
        kind="log",
        prompt="""
            the vote counter dies straight away, can you sort it out?

            $ python votes.py
            Traceback (most recent call last):
              File "votes.py", line 9, in <module>
                for choice, count in tally(["tea", "coffee", "tea"]).items():
              File "votes.py", line 4, in tally
                counts[vote] += 1
            KeyError: 'tea'
        """,
        files={
            "votes.py": """
                def tally(votes):
                    counts = {}
                    for vote in votes:
                        counts[vote] += 1
                    return counts


                if __name__ == "__main__":
                    for choice, count in tally(["tea", "coffee", "tea"]).items():
                        print(f"{choice}: {count}")
            """
        },
        named=["votes.py"],
        check="""
            same(sorted(python("votes.py").splitlines()), ["coffee: 1", "tea: 2"])
            from votes import tally
            same([dict(tally(list("abaa"))), dict(tally([]))], [{"a": 3, "b": 1}, {}])
        """,
        solution={"votes.py": ("+= 1", "= counts.get(vote, 0) + 1")},
    ),
    Task(
        name="unnamed-order",
        kind="unnamed",
        prompt="The blog lists the oldest post at the top. newestFirst seems to sort the wrong "
        "way round.",
        files={
            "index.js": """
                const { newestFirst } = require("./lib/ordering");
                const { posts } = require("./lib/posts");

                for (const post of newestFirst(posts)) {
                  console.log(post.title);
                }
            """,
            "lib/ordering.js": """
                function newestFirst(posts) {
                  return [...posts].sort((a, b) => a.year - b.year);
                }

                function byTitle(posts) {
                  return [...posts].sort((a, b) => a.title.localeCompare(b.title));
                }

                module.exports = { newestFirst, byTitle };
            """,
            "lib/posts.js": """
                exports.posts = [
                  { title: "Moving house", year: 2021 },
                  { title: "Sourdough", year: 2023 },
                  { title: "Hello", year: 2019 },
                ];
            """,
        },
        named=[],
        check="""
            same(run("node", "index.js").splitlines(), ["Sourdough", "Moving house", "Hello"])
            posts = "[{title: 'c', year: 2}, {title: 'a', year: 1}, {title: 'b', year: 3}]"
            for function, wanted in [("newestFirst", "bca"), ("byTitle", "abc")]:
                titles = f"m.{function}({posts}).map(post => post.title).join('')"
                same(node("lib/ordering.js", titles), wanted)
        """,
        solution={"lib/ordering.js": ("a.year - b.year", "b.year - a.year")},
    ),
]
