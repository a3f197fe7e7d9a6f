"""Each model family's way of writing a list of (tool, arguments), from its chat template."""

import json


def dumped(value):
    return json.dumps(value, ensure_ascii=False)


def each(template, before="", after="", between="", argument=None):
    def written(calls):
        def arguments(given):
            return "".join(argument(k, v) for k, v in given.items()) if argument else dumped(given)

        texts = [template.replace("NAME", n).replace("ARGS", arguments(a), 1) for n, a in calls]
        return before + between.join(texts) + after

    return written


def gemma(quote):
    return lambda key, value: f"{key}:{quote}{value}{quote},"


def python(key, value):
    return f"{key}={value!r}, "


DEEPSEEK = "<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"
NAMED = '{"name": "NAME", "arguments": ARGS}'
FAMILIES = {
    "harmony": each(
        "<|channel|>commentary to=functions.NAME <|constrain|>json<|message|>ARGS<|call|>",
        between="<|start|>assistant",
    ),
    "harmony, recipient in the role": each(
        "<|start|>assistant to=functions.NAME<|channel|>commentary json<|message|>ARGS<|call|>"
    ),
    "harmony, analysis channel": each(
        "<|start|>assistant<|channel|>analysis to=repo_browser.NAME code<|message|>ARGS<|call|>"
    ),
    "gemma 4": each("<|tool_call>call:NAME{ARGS}<tool_call|>", argument=gemma('<|"|>')),
    "gemma 4, with JSON": each("<|tool_call>call:NAMEARGS<tool_call|>"),
    "functiongemma": each(
        "<start_function_call>call:NAME{ARGS}<end_function_call>", argument=gemma("<escape>")
    ),
    "gemma 3": each("print(default_api.NAME(ARGS))\n", "\n```tool_code\n", "```", argument=python),
    "deepseek 3": each(
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>NAME\n```json\nARGS\n```<｜tool▁call▁end｜>",
        *DEEPSEEK,
        "\n",
    ),
    "deepseek 3.1": each(
        "<｜tool▁call▁begin｜>NAME<｜tool▁sep｜>ARGS<｜tool▁call▁end｜>", *DEEPSEEK
    ),
    "dsml": each(
        '<｜DSML｜invoke name="NAME">\nARGS</｜DSML｜invoke>\n',
        "<｜DSML｜tool_calls>\n",
        "</｜DSML｜tool_calls>",
        argument=lambda k, v: (
            f'<｜DSML｜parameter name="{k}" string="true">{v}</｜DSML｜parameter>\n'
        ),
    ),
    "kimi": each(
        "<|tool_call_begin|>functions.NAME:3<|tool_call_argument_begin|>ARGS<|tool_call_end|>",
        "<|tool_calls_section_begin|>",
        "<|tool_calls_section_end|>",
    ),
    "glm 4.5": each(
        "<tool_call>NAME\nARGS</tool_call>",
        between="\n",
        argument=lambda k, v: f"<arg_key>{k}</arg_key>\n<arg_value>{v}</arg_value>\n",
    ),
    "glm 4.7": each(
        "<tool_call>NAMEARGS</tool_call>",
        argument=lambda k, v: f"<arg_key>{k}</arg_key><arg_value>{v}</arg_value>",
    ),
    "minimax": each(
        '<invoke name="NAME">\nARGS</invoke>\n',
        "<minimax:tool_call>\n",
        "</minimax:tool_call>",
        argument=lambda k, v: f'<parameter name="{k}">{v}</parameter>\n',
    ),
    "brackets": each('[TOOL_CALL]\n{"tool": "NAME", "args": ARGS}\n[/TOOL_CALL]', between="\n"),
    "brackets, with arrows": each(
        '[TOOL_CALL]\n{tool => "NAME", args => {\nARGS}}\n[/TOOL_CALL]',
        argument=lambda k, v: f"  --{k} {dumped(v)}\n",
    ),
    "lm studio": each(f"[TOOL_REQUEST]{NAMED}[END_TOOL_REQUEST]"),
    "qwen coder": each(
        "<tool_call>\n<function=NAME>\nARGS</function>\n</tool_call>",
        argument=lambda k, v: f"<parameter={k}>\n{v}\n</parameter>\n",
    ),
    "seed": each(
        "<seed:tool_call>\n<function=NAME>\nARGS</function>\n</seed:tool_call>",
        argument=lambda k, v: f"<parameter={k}>{v}</parameter>\n",
    ),
    "hermes": each(f"<tool_call>\n{NAMED}\n</tool_call>"),
    "hunyuan": each(
        "<tool_call>NAME\n```json\nARGS\n```</tool_call>", "<tool_calls>", "</tool_calls>"
    ),
    "mistral": each("[TOOL_CALLS]NAMEARGS"),
    "granite": each(NAMED, "<|tool_call|>[", "]", ", "),
    "nemotron": each(NAMED, "<TOOLCALL>[", "]</TOOLCALL>", ", "),
    "command r": each(
        '{"tool_call_id": "0", "tool_name": "NAME", "parameters": ARGS}',
        "<|START_ACTION|>[\n    ",
        "\n]<|END_ACTION|>",
        ",\n    ",
    ),
    "apertus": each('{"NAME": ARGS}', "<|tools_prefix|>[", "]<|tools_suffix|>", ", "),
    "internlm": each(f"<|action_start|><|plugin|>\n{NAMED}<|action_end|>"),
    "lfm": each("NAME(ARGS)", "<|tool_call_start|>[", "]<|tool_call_end|>", ", ", python),
    "llama 4": each("NAME(ARGS)", "<|python_start|>[", "]<|python_end|>", ", ", python),
    "llama 3.2": each("NAME(ARGS)", "\n[", "]", ", ", python),
    "olmo": each("NAME(ARGS)", "<function_calls>", "</function_calls>", "\n", python),
    "bare python": each("\nNAME(ARGS)", argument=python),
}
