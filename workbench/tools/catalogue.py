"""Every tool, in the order that the model is told of them."""

from workbench.tools import (
    ask_followup_question,
    attempt_completion,
    delete_file,
    execute_command,
    find_files,
    find_references,
    list_code_definition_names,
    list_files,
    mcp,
    move_file,
    read_file,
    read_git,
    rename_symbol,
    replace_definition,
    replace_in_file,
    run_subtask,
    search_files,
    update_todo_list,
    write_to_file,
)

BUILT_IN = (
    read_file.TOOL,
    list_files.TOOL,
    find_files.TOOL,
    search_files.TOOL,
    find_references.TOOL,
    list_code_definition_names.TOOL,
    write_to_file.TOOL,
    replace_in_file.TOOL,
    replace_definition.TOOL,
    rename_symbol.TOOL,
    move_file.TOOL,
    delete_file.TOOL,
    execute_command.TOOL,
    read_git.TOOL,
    update_todo_list.TOOL,
    run_subtask.TOOL,
    ask_followup_question.TOOL,
    attempt_completion.TOOL,
)
MCP = (mcp.USE_TOOL, mcp.ACCESS_RESOURCE)
FOR_SUB_TASKS = (
    read_file.TOOL,
    list_files.TOOL,
    find_files.TOOL,
    search_files.TOOL,
    find_references.TOOL,
    list_code_definition_names.TOOL,
    attempt_completion.TOOL,
)
