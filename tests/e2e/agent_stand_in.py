"""smolagents' CodeAgent with a scripted model: the real one if installed, or one that makes its calls."""

import importlib.util
from types import SimpleNamespace

IS_REAL = importlib.util.find_spec("smolagents") is not None


class StandIn:
    def __init__(self, executor, tools, steps):
        self.executor, self.script, self.state = executor, steps, {}
        self.tools = {"final_answer": lambda answer: answer, **{tool.__name__: tool for tool in tools}}
        self.memory = SimpleNamespace(steps=[None])

    def run(self, _task, additional_args):
        self.state.update(additional_args)
        self.executor.send_variables(variables=self.state)
        self.executor.send_tools(self.tools)
        for code in self.script:
            self.memory.steps.append(step := SimpleNamespace(observations=None, error=None))
            try:
                done = self.executor(code)
            except Exception as error:
                step.observations, step.error = str(self.executor.state["_print_outputs"]), error
                continue
            step.observations, step.action_output = done.logs + str(done.output), done.output
            if done.is_final_answer:
                return done.output
        raise AssertionError("the agent gave no answer")


def real_agent(executor, tools, steps):
    import smolagents

    script = iter(steps)

    class Scripted(smolagents.Model):
        def generate(self, *_arguments, **_keywords):
            return smolagents.ChatMessage(role="assistant", content=f"<code>\n{next(script)}\n</code>")

    def as_tool(function):
        class Tool(smolagents.Tool):
            name, description, output_type = function.__name__, "For a test.", "any"
            inputs = {"value": {"type": "any", "description": "Anything."}}  # noqa: RUF012

            def forward(self, value):
                return function(value)

        return Tool()

    return smolagents.CodeAgent(
        [as_tool(tool) for tool in tools], Scripted(), executor=executor, verbosity_level=-1
    )


def run_agent(executor, *steps, tools=(), **variables):
    """Gives the answer, and what the agent remembers of each step. A tool takes one argument, `value`."""
    agent = (real_agent if IS_REAL else StandIn)(executor, tools, steps)
    answer = agent.run("Follow the script.", additional_args=variables)
    return answer.to_raw() if hasattr(answer, "to_raw") else answer, agent.memory.steps[1:]
