"""`shadowsift recommend`."""

import sys
import textwrap

from shadowsift.cli.arguments import Reading, Roles
from shadowsift.cli.terminal import printable, show, tell
from shadowsift.commands import command_line
from shadowsift.evaluation import recommend
from shadowsift.files.loading import load_problem
from shadowsift.files.opening import open_source
from shadowsift.selection.file import to_json


def run_recommend(file: str, roles: Roles, reading: Reading, goal: str, as_json: bool) -> None:
    order = roles.order()
    with open_source(file, reading.options()) as source:
        problem = load_problem(source, roles, tell, streamed_for=[])
    advice = recommend(
        problem.X,
        problem.y,
        goal,
        time_ordered=order,
        task=problem.labels.task,
        given=problem.given,
        **problem.rows,
    )
    # The command must read the file as this one did.
    command = command_line("select", file, vars(roles), {"method": advice.method}, vars(reading))
    if as_json:
        context = {**problem.record(), "goal": goal}
        sys.stdout.write(to_json({**context, **advice._asdict(), "command": command}))
        return
    show(f"Target: {problem.target}. Task: {problem.describe_task()}.")
    show(f"Recommended for the goal '{goal}': {advice.method}")
    show()
    show(advice.reason)
    print(f"\nOn the command line:\n    {printable(command)}")
    print(f"\nIn Python:\n{textwrap.indent(advice.python, '    ')}")
