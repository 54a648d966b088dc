import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox } from "@e2b/code-interpreter";

// Gives a scenario a sandbox of its own.
export const inSandbox = (scenario, options = {}) => async () => {
  const box = await Sandbox.create({ template: "base", ...options });
  try {
    await scenario(box);
  } finally {
    await box.kill();
  }
};

export async function until(condition) {
  for (const deadline = Date.now() + 30_000; !(await condition()); await sleep(10))
    if (Date.now() > deadline) throw new Error(`this never came true: ${condition}`);
}

export const output = async (box, command, options) => (await box.commands.run(command, options)).stdout;
