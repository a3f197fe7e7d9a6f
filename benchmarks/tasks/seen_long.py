"""Seen tasks that change one place in a long file."""

from .task import Task

FACTORS = [
    ("miles", "kilometers", 1.609), ("feet", "meters", 0.3048), ("inches", "centimeters", 2.54),
    ("yards", "meters", 0.9144), ("pounds", "kilograms", 0.4536), ("ounces", "grams", 28.35),
    ("stones", "pounds", 14), ("gallons", "liters", 3.785), ("pints", "milliliters", 473.2),
    ("hours", "minutes", 60), ("days", "hours", 24), ("weeks", "days", 7),
    ("acres", "hectares", 0.4047), ("calories", "joules", 4.184), ("bars", "pascals", 100000),
    ("bytes", "bits", 8), ("cups", "tablespoons", 16), ("fathoms", "feet", 6),
]  # fmt: skip

LENGTHS = {
    "Username": 20, "Password": 64, "Email": 120, "FirstName": 40, "LastName": 40, "Company": 80,
    "Street": 100, "City": 50, "Region": 50, "Postcode": 10, "Country": 56, "Phone": 15,
    "Title": 70, "Summary": 200, "Comment": 500, "Tag": 24, "Coupon": 12, "Nickname": 30,
}  # fmt: skip


def conversions() -> str:
    text = '"""Unit conversions."""\n'
    for big, small, factor in FACTORS:
        for source, target, sign in ((big, small, "*"), (small, big, "/")):
            text += (
                f"\n\ndef {source}_to_{target}({source}):\n"
                f'    """Convert {source} to {target}."""\n'
                f"    return {source} {sign} {factor}\n"
            )
    return text


def validators() -> str:
    text = "// Each validator returns an error message, or null when the value is fine.\n\n"
    for name, length in LENGTHS.items():
        text += (
            f"function validate{name}(value) {{\n"
            f'  if (!value) {{\n    return "{name} is required";\n  }}\n'
            f'  if (value.length > {length}) {{\n    return "{name} is too long";\n  }}\n'
            "  return null;\n}\n\n"
        )
    names = "".join(f"  validate{name},\n" for name in LENGTHS)
    return f"{text}module.exports = {{\n{names}}};\n"


TASKS = [
    Task(
        name="long-round",
        kind="long",
        prompt="In units.py, make gallons_to_liters round its result to 2 decimal places.",
        files={"units.py": conversions()},
        named=["units.py"],
        check=f"""
            import units
            for big, small, factor in {FACTORS}:
                wanted = 26.12 if big == "gallons" else 6.9 * factor
                same(getattr(units, big + "_to_" + small)(6.9), wanted)
                same(getattr(units, small + "_to_" + big)(6.9), 6.9 / factor)
        """,
        solution={"units.py": ("gallons * 3.785", "round(gallons * 3.785, 2)")},
    ),
    Task(
        name="long-limit",
        kind="long",
        prompt="City names can be up to 85 characters now. Update validateCity in validators.js.",
        files={"validators.js": validators()},
        named=["validators.js"],
        check=f"""
            for name, most in {LENGTHS | {"City": 85}}.items():
                calls = f"[0, {{most}}, {{most + 1}}].map(n => m.validate{{name}}('x'.repeat(n)))"
                empty, fitting, over = node("validators.js", calls)
                same([empty, fitting], [name + " is required", None])
                assert over and (name == "City" or over == name + " is too long"), name
        """,
        solution={"validators.js": ('50) {\n    return "City', '85) {\n    return "City')},
    ),
]
