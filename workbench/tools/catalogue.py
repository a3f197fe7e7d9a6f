"""Every tool, in the order that the model is told of them."""

from workbench.tools import (
    ask_followup_question,
    attempt_completion,
    delete_file,
    execute_command,
    find_files,
    list_code_definition_names,
    list_files,
    mcp,
    move_file,
    read_file,
    replace_definition,
    replace_in_file,
    search_files,
    write_to_file,
)

BUILT_IN = (
    read_file.TOOL,
    list_files.TOOL,
    find_files.TOOL,
    search_files.TOOL,
    list_code_definition_names.TOOL,
    write_to_file.TOOL,
    replace_in_file.TOOL,
    replace_definition.TOOL,
    move_file.TOOL,
    delete_file.TOOL,
    execute_command.TOOL,
    ask_followup_question.TOOL,
    attempt_completion.TOOL,
)
MCP = (mcp.USE_TOOL, mcp.ACCESS_RESOURCE)
