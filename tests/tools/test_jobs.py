import re

from tests.calls import call, command, read
from tests.conftest import until
from workbench.review.permissions import Decision
from workbench.review.render import heading


async def test_cut_output_is_paged_and_searched_without_running_again(agent, server, project):
    server.play(command("echo once >> runs; seq -f 'row %g' 20000"))
    await agent.do()
    assert "row 9000\n" not in agent.results[0].output
    path = re.search(r"output:\w+", agent.results[0].output)[0]
    server.play(
        call("read_file", path=path, start_line=9000, end_line=9001),
        call("search_files", path=path, regex="^row 12345$"),
        read("output:000000"),
    )
    await agent.do()
    paged, searched, gone = (result.output for result in agent.results[1:])
    assert paged.startswith("row 9000\nrow 9001\n") and searched == f"{path}:12345: row 12345"
    assert "no longer kept" in gone and project["runs"] == "once\n"


async def test_repeating_a_command_whose_output_is_cut_is_still_a_loop(agent, server):
    server.play(*[command("seq 20000")] * 5)
    assert "stuck in a loop" in (await agent.do()).text


async def test_a_server_is_started_read_and_stopped(agent, server):
    start = call("execute_command", command="echo up; sleep 60", background="true")
    server.play(start, read("job:1"), command("kill job:1"), command("kill job:7"))
    await agent.do()
    assert agent.states == ["done", "done", "done", "failed"]
    assert "kill job:1" in agent.results[0].output and "Still running" in agent.results[1].output
    assert not agent.session.processes.background[1].running
    assert [heading(r.proposal).endswith("in the background") for r in agent.reviews] == [True]


async def test_a_server_that_fails_to_start_is_a_failure(agent, server):
    server.play(call("execute_command", command="echo taken; exit 3", background="true"))
    await agent.do()
    assert agent.states == ["failed"] and "taken" in agent.results[0].output


async def test_a_time_out_kills_in_the_foreground_and_in_the_background(agent, server):
    server.play(
        call("execute_command", command="sleep 60", timeout=1),
        call("execute_command", command="sleep 61", timeout_seconds=1, background="true"),
    )
    await agent.do()
    assert agent.states == ["failed", "done"] and "after 1 s" in agent.results[0].output
    await until(lambda: not agent.session.processes.background[1].running)


async def test_stopping_the_users_own_job_takes_their_yes(agent, server):
    session = await agent.open()
    await session.shell("sleep 60 &")
    agent.answers = [Decision(False)]
    server.play(command("kill -9 job:1"))
    await agent.do()
    assert agent.states == ["rejected"] and session.processes.background[1].running


async def test_the_model_can_wait_for_a_text_and_for_the_end(agent, server):
    server.play(
        call("execute_command", command="sleep 2; echo READY; sleep 2; exit 4", background="true"),
        call("execute_command", command="wait job:1 'READY'"),
        call("execute_command", command="wait job:1"),
    )
    await agent.do()
    _, ready, ended = (result.output for result in agent.results)
    assert ready.startswith("Still running") and ready.endswith("READY\n")
    assert ended.startswith("Ended with exit code 4") and len(agent.reviews) == 1


async def test_the_user_and_the_model_hear_of_a_crash_once(agent, server, tmp_path):
    crash = f"until test -e {tmp_path}/gate; do sleep 0.05; done; echo BOOM$?; exit 3"
    server.play(call("execute_command", command=crash, background="true"))
    await agent.do()
    (tmp_path / "gate").touch()
    await until(lambda: "has ended with exit code 3:\nBOOM0" in agent.notices)
    await agent.do("Well?")
    await agent.do("And?")
    assert server.sent().count("BOOM0") == 1 and agent.session.crashed


async def test_a_command_behind_a_wait_is_not_swallowed(agent, server):
    server.play(call("execute_command", command="wait job:1 && cat build.log"))
    await agent.do()
    assert not agent.results[0].ok and "a call of its own" in agent.results[0].output


async def test_an_old_crash_is_not_offered_after_the_users_next_command(agent, server):
    server.play(call("execute_command", command="sleep 2; exit 3", background="true"))
    await agent.do()
    await until(lambda: agent.session.crashed)
    await agent.session.shell("true")
    assert not agent.session.take_crash()
